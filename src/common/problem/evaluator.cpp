#include "problem/evaluator.hpp"

#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {

Evaluator::Squares Evaluator::weigh_residual(std::size_t i, std::span<double> values) {
  plain_residual_.resize(values.size());
  const MutableView plain = view_of(plain_residual_);
  shard.data(i, plain_residual_);
  subtract(view_of(values), plain, plain);
  copy(plain, view_of(values));
  weigh(i, values);
  const double square = squared_norm(plain);
  if (!std::isfinite(square)) throw NotFinite{i};
  return {square, std::max(0.0, dot(plain, view_of(values)))};
}

std::optional<Evaluator::Squares> Evaluator::find_residual(std::size_t i, View x) {
  weighted_residual_.resize(shard.values_in(i));
  if (!forward(i, x, weighted_residual_)) return std::nullopt;
  return weigh_residual(i, weighted_residual_);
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

std::optional<std::size_t> Evaluator::forward_all(View x, const Take& take) {
  for (std::size_t i = 0; i < shard.size(); ++i) {
    residual_.resize(shard.values_in(i));
    if (!forward(i, x, residual_) || !std::isfinite(squared_norm(view_of(residual_)))) return i;
    take(i, residual_);
  }
  return std::nullopt;
}

void Evaluator::respond_in_place(const Response& respond, std::size_t i, std::span<double> values) {
  if (shard.description.precision == Precision::f64) return respond(i, view_of(values));
  single_.assign(values.begin(), values.end());
  respond(i, view_of(single_));
  std::ranges::copy(single_, values.begin());
}

std::size_t Evaluator::add_responses(std::span<const std::size_t> equations, View x,
                                     const Response& respond, MutableView out) {
  std::size_t unevaluable = 0;
  for (const std::size_t i : equations) {
    residual_.resize(shard.values_in(i));
    const bool is_evaluated = forward(i, x, residual_);
    if (is_evaluated) respond_in_place(respond, i, residual_);
    if (!is_evaluated || !add_adjoint(i, x, residual_, out)) ++unevaluable;
  }
  return unevaluable;
}

std::optional<Region> Evaluator::pull_back(std::size_t i, View x, std::span<const double> w) {
  if (gradient_.empty()) gradient_ = Vector(x.precision, x.size);
  Region region = shard.region_of({&i, 1});
  for (const Range& range : region) fill(gradient_[range], 0);
  return add_adjoint(i, x, w, gradient_) ? std::optional(std::move(region)) : std::nullopt;
}

std::optional<Region> Evaluator::pull_back_signs(std::size_t i, View x) {
  const Random random(0, Purpose::probe, shard.id(i));
  std::vector<double> signs(shard.values_in(i));
  for (std::size_t k = 0; k < signs.size(); ++k) signs[k] = random.uniform(k) < 0.5 ? -1 : 1;
  return pull_back(i, x, signs);
}

std::vector<double> Evaluator::squared_norms(View x) {
  std::vector<double> norms(shard.size());
  for (std::size_t i = 0; i < shard.size(); ++i) {
    for (const Range& range : pull_back_signs(i, x).value_or(Region{}))
      norms[i] += squared_norm(gradient_[range]);
  }
  return norms;
}

void Evaluator::add_column_squares(std::size_t i, View x, double factor, std::span<double> out) {
  for (const Range& range : pull_back_signs(i, x).value_or(Region{})) {
    gradient_.view().visit([&](auto entries) {
      for (std::size_t j = range.begin; j < range.end; ++j)
        out[j] += factor * entries[j] * entries[j];
    });
  }
}

void Evaluator::add_all_column_squares(View x, std::span<const double> factors,
                                       std::span<double> out) {
  for (std::size_t i = 0; i < shard.size(); ++i)
    add_column_squares(i, x, factors.empty() ? 1 : factors[i], out);
}

bool Evaluator::derivative_rows(std::size_t i, View x, const RowStore& row) {
  std::vector<double> unit(shard.values_in(i));
  for (std::size_t k = 0; k < unit.size(); ++k) {
    unit[k] = 1;
    const auto region = pull_back(i, x, unit);
    if (!region) return false;
    const MutableView out = view_of(row(k));
    for (const Range& range : *region) copy(gradient_[range], out[range]);
    unit[k] = 0;
  }
  return true;
}

double Evaluator::add_normal_product(View v, MutableView out) {
  double square = 0;
  for (std::size_t i = 0; i < shard.size(); ++i) {
    residual_.resize(shard.values_in(i));
    forward(i, v, residual_);
    add_adjoint(i, v, residual_, out);
    square += squared_norm(view_of(residual_));
  }
  return square;
}

}  // namespace psgd
