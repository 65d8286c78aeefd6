#pragma once

#include "algorithm/method.hpp"

namespace psgd {

/// For a matrix or a plugin: chooses methods by the sizes and the noise, and lets each hand over to
/// the next by what it finds.
Method auto_method();

}  // namespace psgd
