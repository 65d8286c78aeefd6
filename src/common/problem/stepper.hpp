#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "base/random.hpp"

namespace psgd {

/// How long a step is. With the order of the equations, it is all that tells the methods apart.
struct StepRule {
  bool projective = true;
  bool skips_within_noise = true;
  double eta = 0;
  double gamma = 0;
  std::optional<double> theta = 1;  ///< none: drawn from (0, 2) at each step
  double theta_scale = 1;
  /// A further factor on θ for each local equation, or none.
  std::span<const double> relaxations;
  double fixed_step = 1;
  double max_step = std::numeric_limits<double>::infinity();
  /// A residual up to this size would not move the iterate by enough to pay for its gradient.
  double negligible = 0;
  /// Below this square, a step is taken only by a chance in proportion to it, and is that much
  /// longer. It saves as much as `negligible`, and leaves the mean step as it was.
  double thinning = 0;
};

/// What a run of steps did.
struct Tally {
  double gain = 0;  ///< the proven fall of the squared distance to any solution
  double residual_squares = 0;
  double lengths = 0;
  std::uint64_t skipped = 0;
  std::uint64_t unevaluable = 0;  ///< these count as skipped too

  void fields(auto&& each) { each(gain, residual_squares, lengths, skipped, unevaluable); }
};

/// Thrown with the local index of an equation; the worker adds what the user needs to find it.
struct NotFinite {
  std::size_t equation;
};

/// Applies a rule to consecutive draws. Each draw ends in one call of `length` or
/// `cannot_evaluate`.
class Stepper {
 public:
  /// `deltas` holds each local equation's noise level, or nothing for exact data.
  Stepper(const StepRule& rule, std::span<const double> deltas, Random thetas,
          std::uint64_t first_draw)
      : rule_(rule), deltas_(deltas), thetas_(thetas), draw_(first_draw) {}

  /// If not, pass zero for the gradient's norm.
  [[nodiscard]] bool needs_gradient(std::size_t equation, double residual_square) const {
    if (residual_square <= rule_.negligible * rule_.negligible) return false;
    if (residual_square < rule_.thinning &&
        Random::to_unit(thetas_.bits(draw_)[1]) * rule_.thinning >= residual_square)
      return false;
    return !rule_.skips_within_noise || margin(equation, residual_square) > 0;
  }

  /// The s of x ← x − s g; zero for a step that is skipped.
  double length(std::size_t equation, double residual_square, double gradient_square) {
    if (!std::isfinite(residual_square + gradient_square)) throw NotFinite{equation};

    tally.residual_squares += residual_square;
    const double p = margin(equation, residual_square);
    const double least = rule_.gamma * delta(equation);
    double s = 0;
    if (gradient_square > least * least && needs_gradient(equation, residual_square)) {
      const double theta = rule_.theta ? *rule_.theta : 2 * thetas_.uniform(draw_);
      s = rule_.projective ? rule_.theta_scale * theta * p / gradient_square : rule_.fixed_step;
      if (!rule_.relaxations.empty()) s *= rule_.relaxations[equation];
      s = std::min(s, rule_.max_step * std::max(1.0, rule_.thinning / residual_square));
    }
    ++draw_;
    if (s == 0 || std::isinf(s)) {
      ++tally.skipped;
      return 0;
    }
    tally.gain += s * (2 * p - s * gradient_square);
    tally.lengths += s;
    return s;
  }

  void cannot_evaluate() {
    ++draw_;
    ++tally.skipped;
    ++tally.unevaluable;
  }

  Tally tally;

 private:
  [[nodiscard]] double delta(std::size_t equation) const {
    return deltas_.empty() ? 0 : deltas_[equation];
  }

  /// The p of the method: every solution z has ⟨z − x, g⟩ ≤ −p.
  [[nodiscard]] double margin(std::size_t equation, double residual_square) const {
    const double exact = (1 - rule_.eta) * residual_square;
    if (deltas_.empty()) return exact;
    return exact - (1 + rule_.eta) * deltas_[equation] * std::sqrt(residual_square);
  }

  StepRule rule_;
  std::span<const double> deltas_;
  Random thetas_;
  std::uint64_t draw_;
};

}  // namespace psgd
