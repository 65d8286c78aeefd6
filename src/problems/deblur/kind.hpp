#pragma once

#include "kind/kind.hpp"

namespace psgd {

/// An image and the kernel that blurred it. Each tile of the image is an equation.
Kind deblur_kind();

}  // namespace psgd
