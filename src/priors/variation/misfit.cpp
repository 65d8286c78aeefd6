#include "variation/misfit.hpp"

#include <algorithm>

#include "numerics/kernels.hpp"

namespace psgd {

Misfit::Misfit(const PenalisedFit& fit, const Part& part, const Problem& problem)
    : problem_(problem),
      part_(part),
      // Single precision cannot tell a smaller prediction from zero.
      least_count_(std::max(1e-5 * fit.scales[part.image].mean, 1e-30)),
      outlier_(4 * fit.scales[part.image].noise * fit.scales[part.image].noise) {
  const Shard& shard = *problem.shard;
  const Precision precision = shard.description.precision;
  std::size_t total = 0;
  std::size_t longest = 0;
  for (const std::size_t i : part.own) {
    total += shard.values_in(i);
    longest = std::max(longest, shard.values_in(i));
  }
  data_ = Vector::uninitialized(precision, total);
  weights_ = Vector::uninitialized(precision, total);
  scratch_ = Vector::uninitialized(precision, longest);
  bool are_equal = true;
  std::vector<double> values;
  for (std::size_t first = 0; const std::size_t i : part.own) {
    values.resize(shard.values_in(i));
    const Range range{first, first + values.size()};
    first = range.end;
    shard.data(i, values);
    copy(view_of(values), data_[range]);
    shard.weights(i, values);
    copy(view_of(values), weights_[range]);
    are_equal = are_equal && std::ranges::count(values, 1.0) == std::ssize(values);
    equations_.push_back({range, values.size() - std::ranges::count(values, 0.0),
                          mark_held_out(shard.id(i), values, fit.hold_out)});
  }
  if (are_equal) weights_ = {};
}

// It depends on the equation's number alone, and so not on the workers.
Range Misfit::mark_held_out(std::size_t id, std::span<const double> weights, HoldOut hold_out) {
  const std::size_t before = held_.size();
  const std::size_t run = problem_.structure.held_out_run;
  const std::size_t runs = ceil_div(weights.size(), run);
  const Random random(hold_out.seed, Purpose::hold_out);
  for (std::size_t block = id * runs / hold_out.period; block * hold_out.period < (id + 1) * runs;
       ++block) {
    const std::size_t chosen = block * hold_out.period + random.index(block, hold_out.period);
    if (chosen < id * runs || chosen >= (id + 1) * runs) continue;
    const std::size_t first = (chosen - id * runs) * run;
    for (std::size_t k = first; k < std::min(first + run, weights.size()); ++k) {
      if (weights[k] > 0) held_.push_back(k);
    }
  }
  return {before, held_.size()};
}

const Misfit::Equation& Misfit::equation(std::size_t i) const {
  const std::vector<std::size_t>& own = part_.own;
  const bool is_run = own.back() - own.front() + 1 == own.size();
  return equations_[is_run ? i - own.front() : std::ranges::lower_bound(own, i) - own.begin()];
}

void Misfit::score_held_out(const Equation& own, MutableView residual, EpochSums& sums) const {
  residual.visit([&]<class Real>(std::span<Real> values) {
    for (const std::size_t k : std::span(held_).subspan(own.held.begin, own.held.size())) {
      const double weight = weights_.empty() ? 1 : weights_.as<Real>()[own.values.begin + k];
      const double square = weight * values[k] * values[k];
      sums.misfit -= square;
      sums.held_out += square <= outlier_ ? square : 2 * std::sqrt(square * outlier_) - outlier_;
    }
  });
  sums.held_values += static_cast<double>(own.held.size());
}

void Misfit::zero_held_out(const Equation& own, MutableView values) const {
  values.visit([&](auto all) {
    for (const std::size_t k : std::span(held_).subspan(own.held.begin, own.held.size()))
      all[k] = 0;
  });
}

void Misfit::respond_to_counts(const Equation& own, View residual, MutableView out) const {
  out.visit([&]<class Real>(std::span<Real> values) {
    const std::span<const Real> residuals = residual.as<Real>();
    const std::span<const Real> y = data_[own.values].as<Real>();
    const auto least = static_cast<Real>(least_count_);
    for (std::size_t k = 0; k < y.size(); ++k)
      values[k] = 1 - y[k] / std::max(residuals[k] + y[k], least);
  });
}

void Misfit::add_batch(const Leg& leg, std::size_t batch,
                       std::vector<std::size_t>& equations) const {
  std::ranges::copy_if(part_.own, std::back_inserter(equations), [&](std::size_t i) {
    return leg.batches == 1 || problem_.structure.places[i] % leg.batches == batch;
  });
}

void Misfit::respond(const Leg& leg, std::size_t i, MutableView values, EpochSums& sums) {
  const Equation& own = equation(i);
  subtract(values, data_[own.values], values);
  const double square = squared_norm(values);
  sums.residual_square += square;
  if (leg.holds_out) score_held_out(own, values, sums);
  sums.fitted_values += static_cast<double>(own.used - (leg.holds_out ? own.held.size() : 0));
  const MutableView plain = scratch_[{0, values.size}];
  if (!weights_.empty()) {
    copy(values, plain);
    multiply(weights_[own.values], values);
  }
  sums.misfit += weights_.empty() ? square : dot(plain, values);
  if (leg.is_multiplicative) respond_to_counts(own, weights_.empty() ? values : plain, values);
  if (leg.holds_out) zero_held_out(own, values);
}

void Misfit::respond_for_curvature(const Leg& leg, std::size_t i, MutableView values) const {
  const Equation& own = equation(i);
  if (leg.is_multiplicative) {
    fill(values, 1);
    if (leg.holds_out) zero_held_out(own, values);
  } else if (!weights_.empty()) {
    multiply(weights_[own.values], values);
  }
}

}  // namespace psgd
