#pragma once

#include "network/network.hpp"

namespace psgd {

/// For a regression without hidden layers, whose inputs are in the user's units: a matrix with a
/// column of ones, as the least-squares methods want it.
std::unique_ptr<Evaluator> least_squares_evaluator(const NetworkShard& shard);

}  // namespace psgd
