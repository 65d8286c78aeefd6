#include "problem/simulate.hpp"

#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {

double data_norm(const Shard& shard, Collective& collective) {
  double square = 0;
  std::vector<double> y;
  for (std::size_t i = 0; i < shard.size(); ++i) {
    y.resize(shard.values_in(i));
    shard.data(i, y);
    for (const double value : y) square += value * value;
  }
  return std::sqrt(collective.sum(square));
}

void set_exact_data(Draft& draft, View truth) {
  const Shard& shard = *draft.problem.shard;
  const auto failed = shard.evaluator()->forward_all(
      truth, [&](std::size_t i, std::span<const double> y) { draft.set_data(i, y); });
  if (!failed) return;
  throw input_error(
      "equation {} (counted from 0) cannot be evaluated at the truth; choose another problem.truth",
      shard.id(*failed));
}

void add_noise(Draft& draft, double delta, std::uint64_t seed, Collective& collective) {
  const Shard& shard = *draft.problem.shard;
  const auto noise_of = [&](std::size_t i) {
    return Random(seed, Purpose::noise, shard.id(i)).normals(shard.values_in(i), 1);
  };
  double square = 0;
  for (std::size_t i = 0; i < shard.size(); ++i) square += squared_norm(view_of(noise_of(i)));
  const double sigma = delta / std::sqrt(collective.sum(square));
  for (std::size_t i = 0; i < shard.size(); ++i) {
    std::vector<double> y(shard.values_in(i));
    shard.data(i, y);
    add_scaled(sigma, view_of(noise_of(i)), view_of(y));
    draft.set_data(i, y);
  }
}

}  // namespace psgd
