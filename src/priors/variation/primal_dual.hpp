#pragma once

#include "algorithm/algorithm.hpp"
#include "variation/penalised_fit.hpp"

namespace psgd {

/// The server's half. Each image takes its own course at its own pace; the workers of one image
/// meet in each step.
std::unique_ptr<Algorithm> make_primal_dual(const PenalisedFit& fit, const ServerContext& server);

}  // namespace psgd
