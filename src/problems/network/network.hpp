#pragma once

#include <memory>

#include "options/job.hpp"
#include "problem/problem.hpp"

namespace psgd {

/// A dense network. Each training row is an equation, and the weights are the unknowns.
std::unique_ptr<Problem> load_network(Job& job, Collective& collective);

}  // namespace psgd
