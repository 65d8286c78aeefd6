#pragma once

#include "problem/draft.hpp"

namespace psgd {

/// ‖y‖
double data_norm(const Shard& shard, Collective& collective);

/// y = F(truth)
void set_exact_data(Draft& draft, View truth);

/// Adds Gaussian noise of norm `delta`, the same for any rank count.
void add_noise(Draft& draft, double delta, std::uint64_t seed, Collective& collective);

}  // namespace psgd
