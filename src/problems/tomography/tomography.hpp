#pragma once

#include <memory>

#include "options/job.hpp"
#include "problem/problem.hpp"
#include "tomography/views.hpp"

namespace psgd {

/// One view of one slice is an equation. Low frequencies of the data norm may be weighted by a
/// ramp, which makes different views nearly orthogonal; that is what lets many workers help.
std::unique_ptr<Problem> make_tomography(Geometry geometry, Views views);

std::unique_ptr<Problem> load_tomography(Job& job, Collective& collective);

}  // namespace psgd
