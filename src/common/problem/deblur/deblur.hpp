#pragma once

#include <memory>

#include "deblur/tiling.hpp"
#include "job/job.hpp"
#include "problem/problem.hpp"

namespace psgd {

/// Each tile of the blurred image is an equation. `shape` is rows × columns × channels. The data is
/// zero until it is set.
std::unique_ptr<Problem> make_deblur(const Shape& shape, Array kernel, Boundary boundary,
                                     Precision precision, Shard shard);

std::unique_ptr<Problem> load_deblur(Job& job, Team& team);

}  // namespace psgd
