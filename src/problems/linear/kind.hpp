#pragma once

#include "kind/kind.hpp"

namespace psgd {

/// A x = y, for a dense or sparse matrix.
Kind linear_kind();

}  // namespace psgd
