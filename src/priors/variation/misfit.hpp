#pragma once

#include "variation/messages.hpp"
#include "variation/penalised_fit.hpp"

namespace psgd {

/// One worker's equations of a part, with their weights and their held-out values.
class Misfit {
 public:
  Misfit(const PenalisedFit& fit, const Part& part, const Problem& problem);

  /// Appends the equations of one batch of the leg.
  void add_batch(const Leg& leg, std::size_t batch, std::vector<std::size_t>& equations) const;
  /// Turns F_i(x) into what gives its part of the gradient, and adds to `sums` what it measures.
  void respond(const Leg& leg, std::size_t i, MutableView values, EpochSums& sums);
  /// For F_i(1). It gives the row sums of the weighted Hessian, whose inverses are safe step
  /// lengths (De Pierro, 1995); for a multiplicative leg, how much of each pixel the equations see.
  void respond_for_curvature(const Leg& leg, std::size_t i, MutableView values) const;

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

  double least_count_;
  /// From this square on, the score grows only with its root: else a few values would decide it.
  double outlier_;
  std::vector<Equation> equations_;  ///< in the order of `part_.own`
  Vector data_;
  Vector weights_;                 ///< empty if all are 1
  std::vector<std::size_t> held_;  ///< places within an equation

  Vector scratch_;
};

}  // namespace psgd
