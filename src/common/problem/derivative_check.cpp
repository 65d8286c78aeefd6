#include "problem/derivative_check.hpp"

#include <cmath>

#include "base/stopwatch.hpp"
#include "numerics/kernels.hpp"
#include "problem/derivative.hpp"

namespace psgd {
namespace {

class EquationProbe {
 public:
  EquationProbe(Evaluator& evaluator, std::size_t i, const Vector& x)
      : evaluator_(evaluator),
        i_(i),
        x_(x),
        w_(to_doubles(random_vector(Precision::f64, evaluator.shard.values_in(i), 2 + i))),
        direction_(random_vector(Precision::f64, x.size(), 2)),
        gradient_(Precision::f64, x.size()),
        values_(w_.size()) {
    // Each unknown moves in proportion to its own size.
    const double typical = root_mean_square(x);
    for (std::size_t k = 0; k < x.size(); ++k)
      direction_.as<double>()[k] *= std::max(std::abs(x.as<double>()[k]), 1e-3 * typical);
    is_evaluable = evaluator.forward(i, x, values_) && evaluator.add_adjoint(i, x, w_, gradient_);
    if (is_evaluable && !std::isfinite(squared_norm(view_of(values_)) + squared_norm(gradient_)))
      throw NotFinite{i};
    for (std::size_t k = 0; k < x.size(); ++k)
      size_ += std::pow(gradient_.as<double>()[k] * direction_.as<double>()[k], 2);
    size_ = std::sqrt(size_);
  }

  bool is_evaluable = false;

  struct Comparison {
    double error = HUGE_VAL;
    double by_adjoint = 0;
    double by_differences = 0;
  };

  /// Along the direction's entries in `part`, with the width that suits best.
  [[nodiscard]] Comparison compare(Range part) const {
    Vector v(Precision::f64, x_.size());
    copy(direction_[part], v[part]);
    const double expected = dot(gradient_, v);
    Comparison best;
    for (const double h : {1e-5, 1e-7, 1e-3, 1e-6, 1e-4, 1e-8}) {
      const auto change = apply_derivative(evaluator_, i_, x_, v, h);
      if (!change) continue;
      const double found = dot(view_of(*change), view_of(w_));
      const double rounding = 1e-9 / h * std::sqrt(squared_norm(view_of(values_)));
      const double error =
          found == expected ? 0
                            : std::abs(found - expected) /
                                  (std::max(size_, std::abs(found)) + (h == 1e-3 ? rounding : 0));
      if (error < best.error) best = {error, expected, found};
      if (best.error < 1e-8) break;
    }
    const double unit = part.size() == 1 ? direction_.as<double>()[part.begin] : 1;
    return {best.error == HUGE_VAL ? 0 : best.error, best.by_adjoint / unit,
            best.by_differences / unit};
  }

  /// Halves the unknowns until the entry that differs most is left.
  [[nodiscard]] std::size_t worst_entry() const {
    Range part{0, x_.size()};
    while (part.size() > 1) {
      const Range lower{part.begin, part.begin + part.size() / 2};
      const Range upper{lower.end, part.end};
      part = compare(lower).error >= compare(upper).error ? lower : upper;
    }
    return part.begin;
  }

  [[nodiscard]] std::string fault_at(std::size_t entry, std::string_view both = "") const {
    const Comparison found = compare({entry, entry + 1});
    return fmt::format(
        "entry {} ({}from 0) of the adjoint is {:.6g}, but finite differences give {:.6g}", entry,
        both, found.by_adjoint, found.by_differences);
  }

  /// ‖F(z) − F(x) − F'(x)(z − x)‖ / ‖F(z) − F(x)‖, where z is one projective step from x.
  [[nodiscard]] double cone_ratio(double max_step) const {
    Stepper stepper({.max_step = max_step}, {}, Random(0, Purpose::theta), 0);
    Vector z = x_;
    evaluator_.take_steps(stepper, {&i_, 1}, z, evaluator_.shard.description.bounds);
    std::vector<double> change(values_.size());
    if (!evaluator_.forward(i_, z, change)) return 0;
    subtract(view_of(change), view_of(values_), view_of(change));
    subtract(z, x_, z);
    const auto linear = apply_derivative(evaluator_, i_, x_, z, 1e-4);
    const double square = squared_norm(view_of(change));
    return linear && square > 0
               ? std::sqrt(squared_distance(view_of(change), view_of(*linear)) / square)
               : 0;
  }

 private:
  Evaluator& evaluator_;
  std::size_t i_;
  const Vector& x_;
  std::vector<double> w_;
  Vector direction_;
  Vector gradient_;
  std::vector<double> values_;
  double size_ = 0;
};

}  // namespace

Vector probe_point(const Problem& problem) {
  Vector x = converted(problem.start(), Precision::f64);
  const double typical = root_mean_square(x);
  const Vector noise = random_vector(Precision::f64, x.size(), 1);
  for (std::size_t k = 0; k < x.size(); ++k) {
    double& value = x.as<double>()[k];
    const double move = 0.03 *
                        (value != 0    ? std::abs(value)
                         : typical > 0 ? typical
                                       : 1) *
                        noise.as<double>()[k];
    const Bounds bounds = problem.description().bounds_of(k);
    value += value + move < bounds.lower || value + move > bounds.upper ? -move : move;
    value = std::clamp(value, bounds.lower, bounds.upper);
  }
  return x;
}

std::optional<std::string> adjoint_fault(Evaluator& evaluator, std::size_t i, const Vector& x,
                                         double tolerance) {
  const EquationProbe probe(evaluator, i, x);
  if (!probe.is_evaluable || probe.compare({0, x.size()}).error <= tolerance) return std::nullopt;
  return probe.fault_at(probe.worst_entry());
}

DerivativeCheck check_derivatives(const Problem& problem) {
  constexpr std::size_t closely = 8;  // equations on which the costly estimates are made too
  constexpr double seconds = 2;
  DerivativeCheck check;
  const Shard& shard = *problem.shard;
  const auto evaluator = shard.evaluator();
  const Vector x = probe_point(problem);
  const Permutation order(shard.size(), Random(0, Purpose::probe), 0);
  const Stopwatch clock;
  for (std::size_t k = 0; k < std::min<std::size_t>(shard.size(), 20000) &&
                          (k < 2 || clock.seconds() < seconds) && !check.fault;
       ++k) {
    const std::size_t i = order(k);
    const EquationProbe probe(*evaluator, i, x);
    ++(probe.is_evaluable ? check.equations : check.unevaluable);
    if (!probe.is_evaluable) continue;
    const double error = probe.compare({0, x.size()}).error;
    check.adjoint_error = std::max(check.adjoint_error, error);
    if (check.equations > closely && error <= DerivativeCheck::tolerance) continue;
    const std::size_t entry = error > DerivativeCheck::tolerance
                                  ? probe.worst_entry()
                                  : Random(0, Purpose::probe).index(k, x.size());
    const auto found = probe.compare({entry, entry + 1});
    check.entry_error = std::max(check.entry_error, found.error);
    if (std::max(error, found.error) > DerivativeCheck::tolerance)
      check.fault = fmt::format("for equation {}, {}", shard.id(i), probe.fault_at(entry, "both "));
    check.norm = std::max(check.norm, std::sqrt(equation_norm_square(*evaluator, i, x)));
    check.eta = std::max(check.eta, probe.cone_ratio(problem.defaults.max_step.value_or(HUGE_VAL)));
  }
  return check;
}

}  // namespace psgd
