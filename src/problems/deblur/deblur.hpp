#pragma once

#include <memory>

#include "deblur/tiling.hpp"
#include "options/job.hpp"
#include "problem/problem.hpp"

namespace psgd {

/// Each tile of the blurred image is an equation. `shape` is rows × columns × channels. The data is
/// zero until it is set.
std::unique_ptr<Problem> make_deblur(const Shape& shape, Array kernel, Boundary boundary,
                                     Precision precision, Share share);

std::unique_ptr<Problem> load_deblur(Job& job, Collective& collective);

}  // namespace psgd
