#pragma once

#include "problem/evaluator.hpp"
#include "variation/messages.hpp"
#include "variation/penalised_fit.hpp"

namespace psgd {

/// One worker's equations of a part, with their weights and their held-out values.
class Misfit {
 public:
  Misfit(const PenalisedFit& fit, const Part& part, const Problem& problem, Evaluator& evaluator);

  /// Adds to `gradient` that of one batch of the leg, and to `sums` what it measures. Both arrays
  /// are as long as x. Returns the number of equations.
  std::size_t add_gradient(const Leg& leg, std::size_t batch, View x, MutableView gradient,
                           EpochSums& sums);
  /// For `ones`: adds the row sums of the weighted Hessian, whose inverses are safe step lengths
  /// (De Pierro, 1995); for a multiplicative leg, how much of each pixel the equations see.
  void add_curvature(const Leg& leg, View ones, MutableView out);

 private:
  struct Equation {
    Range values;
    std::size_t used;  ///< values that are not left out
    Range held;        ///< in `held_`
  };
  /// Returns its range in `held_`. A value of weight zero is not held out.
  Range mark_held_out(std::size_t id, std::span<const double> weights, HoldOut hold_out);
  [[nodiscard]] const Equation& equation(std::size_t i) const;
  void score_held_out(const Equation& own, MutableView residual, EpochSums& sums) const;
  void zero_held_out(const Equation& own, MutableView values) const;
  /// Turns the residual into the derivative of the Poisson likelihood, 1 − y / F(x).
  void respond_to_counts(const Equation& own, View residual, MutableView out) const;

  const Problem& problem_;
  const Part& part_;
  Evaluator& evaluator_;
  double least_count_;
  /// From this square on, the score grows only with its root: else a few values would decide it.
  double outlier_;
  std::vector<Equation> equations_;  ///< in the order of `part_.own`
  Vector data_;
  Vector weights_;                 ///< empty if all are 1
  std::vector<std::size_t> held_;  ///< places within an equation
  std::vector<std::size_t> batch_;
  Vector scratch_;
};

}  // namespace psgd
