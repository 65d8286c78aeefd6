#pragma once

#include "deblur/options.hpp"

namespace psgd {

/// Planes × rows × columns in double precision, with sum 1. `file` is null for a Gaussian, and
/// `image` has those axes and its channels.
Array read_kernel(const DeblurOptions& options, ArraySource* file, const Shape& image,
                  std::vector<std::string>& notes);

}  // namespace psgd
