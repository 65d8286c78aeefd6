#pragma once

#include "kind/kind.hpp"

namespace psgd {

/// A user's equations, from a shared library.
Kind plugin_kind();

}  // namespace psgd
