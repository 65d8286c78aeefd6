#pragma once

#include "problem/problem.hpp"

namespace psgd {

/// ‖y‖
double data_norm(const Problem& problem, Collective& collective);

/// y = F(truth)
void set_exact_data(Problem& problem, View truth);

/// Adds Gaussian noise of norm `delta`, the same for any rank count.
void add_noise(Problem& problem, double delta, std::uint64_t seed, Collective& collective);

}  // namespace psgd
