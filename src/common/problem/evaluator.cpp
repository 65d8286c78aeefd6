#include "problem/evaluator.hpp"

#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {

std::optional<Evaluator::Squares> Evaluator::find_residual(std::size_t i, View x) {
  residual_.resize(shard.values_in(i));
  weighted_residual_.resize(residual_.size());
  if (!forward(i, x, residual_)) return std::nullopt;
  shard.data(i, weighted_residual_);
  subtract(view_of(residual_), view_of(weighted_residual_), view_of(residual_));
  weighted_residual_ = residual_;
  weigh(i, weighted_residual_);
  const double plain = squared_norm(view_of(residual_));
  if (!std::isfinite(plain)) throw NotFinite{i};
  return Squares{plain, std::max(0.0, dot(view_of(residual_), view_of(weighted_residual_)))};
}

Evaluator::Step Evaluator::find_step(Stepper& stepper, std::size_t i, View x,
                                     const Region& region) {
  if (gradient_.empty()) gradient_ = Vector(x.precision, x.size);
  const auto squares = find_residual(i, x);
  double gradient_square = 0;
  bool evaluated = squares.has_value();
  if (squares && stepper.needs_gradient(i, squares->weighted)) {
    for (const Range& range : region) fill(gradient_[range], 0);
    evaluated = add_adjoint(i, x, weighted_residual_, gradient_);
    for (const Range& range : region) gradient_square += squared_norm(gradient_[range]);
  }
  if (evaluated) return {stepper.length(i, squares->weighted, gradient_square), gradient_};
  stepper.cannot_evaluate();
  return {};
}

void Evaluator::take_steps(Stepper& stepper, std::span<const std::size_t> equations, MutableView x,
                           Bounds bounds) {
  for (const std::size_t& i : equations) {
    const Region region = shard.region_of({&i, 1});
    const Step step = find_step(stepper, i, x, region);
    if (step.length == 0) continue;
    for (const Range& range : region) {
      stepper.tally.gain +=
          add_scaled_clipped(-step.length, step.gradient[range], x[range], bounds);
    }
  }
}

Measurement Evaluator::sweep(View x, MutableView gradient) {
  Measurement total;
  for (std::size_t i = 0; i < shard.size(); ++i) {
    const auto squares = find_residual(i, x);
    if (!squares || (gradient.size != 0 && !add_adjoint(i, x, weighted_residual_, gradient))) {
      ++total.unevaluable;
      continue;
    }
    total.residual_square += squares->plain;
    total.weighted_square += squares->weighted;
  }
  return total;
}

void Evaluator::add_all_adjoints(View x, std::span<const double> w, MutableView out) {
  for (std::size_t i = 0; i < shard.size(); w = w.subspan(shard.values_in(i++)))
    add_adjoint(i, x, w.first(shard.values_in(i)), out);
}

std::vector<double> Evaluator::squared_norms(View x) {
  if (shard.size() == 0) return {};
  Vector gradient(x.precision, x.size);
  std::vector<double> norms(shard.size());
  for (std::size_t i = 0; i < shard.size(); ++i) {
    const Random random(0, Purpose::probe, shard.id(i));
    std::vector<double> signs(shard.values_in(i));
    for (std::size_t k = 0; k < signs.size(); ++k) signs[k] = random.uniform(k) < 0.5 ? -1 : 1;
    add_adjoint(i, x, signs, gradient);
    for (const Range& range : shard.region_of({&i, 1})) {
      norms[i] += squared_norm(gradient[range]);
      fill(gradient[range], 0);
    }
  }
  return norms;
}

}  // namespace psgd
