#include "problem/derivative.hpp"

#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {
namespace {

Vector moved(View x, double h, View v) {
  Vector point = Vector::copy_of(x);
  add_scaled(h, v, point);
  return point;
}

/// For a direction of norm 1.
double difference_width(View x) {
  const double size = std::sqrt(squared_norm(x));
  return (x.precision == Precision::f32 ? 1e-2 : 1e-5) * (size > 0 ? size : 1);
}

/// The largest eigenvalue of the map that `apply` gives, from the direction `v`.
template <class Apply>
double power_iteration(Vector v, int most, Apply&& apply) {
  double value = 0;
  for (int iteration = 0; iteration < most; ++iteration) {
    const double norm = std::sqrt(squared_norm(v));
    if (norm == 0 || !std::isfinite(norm)) return 0;
    scale(v, 1 / norm);
    v = apply(v);
    const double last = std::exchange(value, std::sqrt(squared_norm(v)));
    if (std::abs(value - last) < 1e-3 * value) break;
  }
  return value;
}

}  // namespace

Vector random_vector(Precision precision, std::size_t size, std::uint64_t stream) {
  const Random random(1, Purpose::probe, stream);
  Vector v(precision, size);
  v.view().visit([&]<class Real>(std::span<Real> values) {
    for (std::size_t k = 0; k < size; ++k)
      values[k] = static_cast<Real>((random.uniform(2 * k) < 0.5 ? -1 : 1) *
                                    (0.5 + random.uniform(2 * k + 1)));
  });
  return v;
}

std::optional<std::vector<double>> apply_derivative(Evaluator& evaluator, std::size_t i, View x,
                                                    View v, double h) {
  std::vector<double> ahead(evaluator.shard.values_in(i));
  std::vector<double> behind(ahead.size());
  if (!evaluator.forward(i, moved(x, h, v), ahead) ||
      !evaluator.forward(i, moved(x, -h, v), behind))
    return std::nullopt;
  for (std::size_t k = 0; k < ahead.size(); ++k) ahead[k] = (ahead[k] - behind[k]) / (2 * h);
  return ahead;
}

double equation_norm_square(Evaluator& evaluator, std::size_t i, View x) {
  const auto pulled_back = [&](std::vector<double> w) {
    Vector out(x.precision, x.size);
    evaluator.weigh(i, w);
    evaluator.add_adjoint(i, x, w, out);
    return out;
  };
  std::vector<double> w =
      to_doubles(random_vector(Precision::f64, evaluator.shard.values_in(i), i));
  for (double& value : w) value += 1;  // the largest direction of a model is often a smooth one
  return power_iteration(pulled_back(w), w.size() == 1 ? 1 : 12, [&](View v) {
    return pulled_back(apply_derivative(evaluator, i, x, v, difference_width(x))
                           .value_or(std::vector<double>(w.size())));
  });
}

double whole_norm_square(Evaluator& evaluator, View x, Collective& collective, View units) {
  const auto all_values = [&](View at) {
    std::vector<double> values;
    for (std::size_t i = 0; i < evaluator.shard.size(); ++i) {
      values.resize(values.size() + evaluator.shard.values_in(i));
      const std::span own = std::span(values).last(evaluator.shard.values_in(i));
      if (!evaluator.forward(i, at, own)) std::ranges::fill(own, 0);
      evaluator.weigh(i, own);
    }
    return values;
  };
  const double h = difference_width(x);
  const std::vector<double> base = all_values(x);
  return power_iteration(random_vector(x.precision, x.size, 0), 40, [&](View v) {
    Vector direction = Vector::copy_of(v);
    if (units.size != 0) multiply(units, direction);
    std::vector<double> change = all_values(moved(x, h, direction));
    for (std::size_t k = 0; k < change.size(); ++k) change[k] = (change[k] - base[k]) / h;
    Vector out(x.precision, x.size);
    evaluator.add_all_adjoints(x, change, out);
    sum_over(collective, out);
    if (units.size != 0) multiply(units, out);
    return out;
  });
}

}  // namespace psgd
