#include "problem/simulate.hpp"

#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {

double data_norm(const Problem& problem, Collective& collective) {
  double square = 0;
  std::vector<double> y;
  for (std::size_t i = 0; i < problem.size(); ++i) {
    y.resize(problem.values_in(i));
    problem.data(i, y);
    for (const double value : y) square += value * value;
  }
  return std::sqrt(collective.sum(square));
}

void set_exact_data(Problem& problem, View truth) {
  for (std::size_t i = 0; i < problem.size(); ++i) {
    std::vector<double> y(problem.values_in(i));
    if (!problem.forward(i, truth, y) || !std::isfinite(squared_norm(view_of(y)))) {
      throw input_error(
          "equation {} (counted from 0) cannot be evaluated at the truth; choose another "
          "problem.truth",
          problem.id(i));
    }
    problem.set_data(i, y);
  }
}

void add_noise(Problem& problem, double delta, std::uint64_t seed, Collective& collective) {
  const auto noise_of = [&](std::size_t i) {
    return Random(seed, Purpose::noise, problem.id(i)).normals(problem.values_in(i), 1);
  };
  double square = 0;
  for (std::size_t i = 0; i < problem.size(); ++i) square += squared_norm(view_of(noise_of(i)));
  const double sigma = delta / std::sqrt(collective.sum(square));
  for (std::size_t i = 0; i < problem.size(); ++i) {
    std::vector<double> y(problem.values_in(i));
    problem.data(i, y);
    add_scaled(sigma, view_of(noise_of(i)), view_of(y));
    problem.set_data(i, y);
  }
}

}  // namespace psgd
