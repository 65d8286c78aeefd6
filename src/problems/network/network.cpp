#include "network/network.hpp"

#include <cmath>

#include "network/linear_model.hpp"
#include "numerics/kernels.hpp"

namespace psgd {
namespace {

void to_users_units(const Affine& units, View scaled, std::span<double> out) {
  copy(scaled, view_of(out));
  for (std::size_t k = 0; k < out.size(); ++k) out[k] = out[k] / units.factor[k] + units.centre[k];
}

void pass_over(std::size_t /*row*/, const std::vector<double>& /*residual*/) {}

/// What the adjoint turns into the gradient of the log loss.
void to_log_slope(std::span<double> probabilities, std::size_t label) {
  const double own = probabilities[label];
  std::ranges::fill(probabilities, 0);
  probabilities[label] = -1 / own;
}

}  // namespace

bool NetworkEvaluator::forward(std::size_t i, View x, std::span<double> out) {
  to_users_units(data_.scaling.targets, view_of(data_.layers.forward(x, input(own_.row(i)))), out);
  return true;
}

bool NetworkEvaluator::add_adjoint(std::size_t i, View x, std::span<const double> w,
                                   MutableView out) {
  std::vector<double> scaled(w.size());
  for (std::size_t k = 0; k < w.size(); ++k) scaled[k] = w[k] / data_.scaling.targets.factor[k];
  data_.layers.add_adjoint(x, input(own_.row(i)), scaled, out);
  return true;
}

void NetworkEvaluator::weigh(std::size_t /*i*/, std::span<double> r) {
  for (std::size_t k = 0; k < r.size(); ++k) r[k] *= std::pow(data_.scaling.targets.factor[k], 2);
}

std::optional<Evaluator::Squares> NetworkEvaluator::find_residual(std::size_t i, View x) {
  auto squares = Evaluator::find_residual(i, x);
  if (!data_.has_log_loss) return squares;
  const std::size_t label = data_.samples.labels[own_.row(i)];
  forward(i, x, weighted_residual_);
  squares->weighted = -std::log(weighted_residual_[label]);
  to_log_slope(weighted_residual_, label);
  return squares;
}

void NetworkEvaluator::take_steps(Stepper& stepper, std::span<const std::size_t> equations,
                                  MutableView x, Bounds bounds) {
  if (bounds.any()) return Evaluator::take_steps(stepper, equations, x, bounds);
  fused_steps(data_, stepper, equations, x);
}

Measurement NetworkEvaluator::sweep(View x, MutableView gradient) {
  if (gradient.size == 0) return measure(x, true, pass_over);
  if (is_exact(data_.way)) return exact_pass(x, gradient);
  if (data_.has_log_loss) {
    Measurement total = measure(x, true, pass_over);
    total.weighted_square = Evaluator::sweep(x, gradient).weighted_square;
    return total;
  }
  return measure(x, true, [&](std::size_t row, const std::vector<double>& residual) {
    data_.layers.add_adjoint(x, input(row), residual, gradient);
  });
}

Measurement NetworkEvaluator::survey(View x) { return measure(x, false, pass_over); }

// For a logistic regression, the diagonal of the loss's curvature. What all rows have in common
// comes with the first, so that a sparse row costs only its entries.
void NetworkEvaluator::add_column_squares(std::size_t i, View x, double factor,
                                          std::span<double> out) {
  if (data_.way != Training::logistic) return Evaluator::add_column_squares(i, x, factor, out);
  const std::size_t classes = data_.samples.outputs();
  const std::size_t inputs = data_.layers.widths[0];
  const auto add = [&](std::size_t input, double curvature) {
    for (double& sum : out.subspan(input * classes, classes)) sum += factor * curvature;
  };
  const auto shift = [&](std::size_t j) {
    return data_.scaling.shift.empty() ? 0 : data_.scaling.shift[j];
  };
  // About p (1 − p) where most rows are fitted well.
  const double variance = 0.25 / static_cast<double>(classes);
  data_.samples.inputs.rows.for_each_in(own_.row(i), [&](std::size_t j, double value) {
    add(j, variance * value * (value - 2 * shift(j)));
  });
  add(inputs, variance);
  if (i > 0) return;
  const double penalty = data_.penalty / static_cast<double>(shard.description.equations);
  for (std::size_t j = 0; j < inputs; ++j)
    add(j, static_cast<double>(own_.size()) * (variance * shift(j) * shift(j) + penalty));
}

// The gradient is that of half the weighted square. Each shard adds its rows' part of the penalty.
Measurement NetworkEvaluator::exact_pass(View x, MutableView gradient) const {
  double square = (data_.has_log_loss ? 2 : 1) * fused_gradient(data_, x, gradient);
  const Range weights{0, x.size - data_.samples.outputs()};
  const double penalty = data_.penalty * static_cast<double>(own_.size()) /
                         static_cast<double>(shard.description.equations);
  add_scaled(penalty, x[weights], gradient[weights]);
  square += penalty * squared_norm(x[weights]);
  return {.residual_square = square, .weighted_square = square, .is_partial = true};
}

Measurement NetworkEvaluator::measure(View x, bool thorough,
                                      const Scorer::ResidualAction& on_training_row) {
  if (!first_squares_) {
    first_squares_.emplace();
    // A resumed run begins elsewhere.
    if (const Vector start = own_.start(); squared_distance(x, start) != 0)
      own_.scorer->measure(start, false, *first_squares_, pass_over);
  }
  Measurement total = own_.scorer->measure(x, thorough, *first_squares_, on_training_row);
  if (!std::isfinite(total.residual_square)) Evaluator::sweep(x, {});  // it names the equation
  return total;
}

std::vector<double> NetworkEvaluator::input(std::size_t row) const {
  std::vector<double> z(data_.layers.widths[0]);
  if (!data_.scaling.shift.empty()) add_scaled(-1, view_of(data_.scaling.shift), view_of(z));
  data_.samples.inputs.rows.for_each_in(row, [&](std::size_t j, double value) { z[j] += value; });
  return z;
}

void NetworkShard::data(std::size_t i, std::span<double> out) const {
  const Samples& samples = network.samples;
  if (samples.classes.empty())
    return to_users_units(network.scaling.targets, samples.targets.rows.values(row(i)), out);
  std::ranges::fill(out, 0);
  out[samples.labels[row(i)]] = 1;
}

std::unique_ptr<Evaluator> NetworkShard::evaluator() const {
  if (network.way == Training::least_squares) return least_squares_evaluator(*this);
  return std::make_unique<NetworkEvaluator>(*this);
}

}  // namespace psgd
