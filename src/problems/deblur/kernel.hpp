#pragma once

#include "deblur/options.hpp"
#include "numerics/array.hpp"

namespace psgd {

/// With sum 1, and its centre at index size / 2. `notes` is told if it had to be moved there.
Array read_kernel(const DeblurOptions& options, const Shape& image,
                  std::vector<std::string>& notes);

}  // namespace psgd
