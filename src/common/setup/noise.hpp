#pragma once

#include <optional>

#include "options/job.hpp"
#include "problem/problem.hpp"

namespace psgd {

/// Sets y = F(truth) + noise, the same for any rank count, and returns the norm of the noise.
double simulate_data(Job& job, Problem& problem, View truth, Collective& collective);

/// Sets each equation's noise level, and returns δ; nothing for exact data.
std::optional<double> assign_noise(Job& job, Problem& problem, double norm_of_data,
                                   std::optional<double> simulated, Collective& collective);

}  // namespace psgd
