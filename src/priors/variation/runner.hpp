#pragma once

#include "algorithm/algorithm.hpp"
#include "variation/penalised_fit.hpp"

namespace psgd {

/// The worker's half: it takes whole steps, penalty included, on its window of each part.
std::unique_ptr<TaskRunner> make_variation_runner(const PenalisedFit& fit, Workspace& workspace);

}  // namespace psgd
