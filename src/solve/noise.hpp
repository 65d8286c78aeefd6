#pragma once

#include <optional>

#include "problem/draft.hpp"

namespace psgd {

/// Sets y = F(truth) + noise, the same for any rank count, and returns the norm of the noise.
double simulate_data(Choices& choices, Draft& draft, Collective& collective);

/// Finds the norm of the noise, lets the kind tune itself to it, and sets each equation's level.
void assign_noise(Choices& choices, Draft& draft, std::optional<double> simulated,
                  std::optional<PriorTraits> prior, Collective& collective);

}  // namespace psgd
