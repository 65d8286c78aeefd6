#pragma once

#include <memory>

#include "job/job.hpp"
#include "problem/problem.hpp"

namespace psgd {

/// The equations F_i(G(w)) = y_i in the weights w of the job's `[prior]`.
std::unique_ptr<Problem> wrap_in_prior(Job& job, std::unique_ptr<Problem> inner, Team& team);

}  // namespace psgd
