#pragma once

#include <memory>

#include "generators/generator.hpp"
#include "options/job.hpp"
#include "problem/problem.hpp"

namespace psgd {

/// Checks the job's `[prior]` against the problem, and settles its defaults.
GeneratorOptions prior_options(Job& job, const Description& description);

/// Replaces `inner` by the equations F_i(G(w)) = y_i in the weights w of the job's `[prior]`.
void wrap_in_prior(Job& job, std::unique_ptr<Problem>& inner, Collective& collective);

}  // namespace psgd
