#pragma once

#include "direct/factor.hpp"

namespace psgd {

/// What the singular values of a problem, and the data's part in each, tell about its noise. It
/// compares the least-squares solution with those of Tikhonov's method.
class Spectrum {
 public:
  /// Of the problem whose columns are `scales` times the factor's scaled ones, with `rhs` in place
  /// of the factor's, and `values` rows in all.
  Spectrum(const Factor& factor, const VectorXd& scales, const VectorXd& rhs, double values);

  /// One of Tikhonov's solutions.
  struct Filter {
    VectorXd kept;  ///< the part of each singular direction that it takes
    double square = 0;
    double freedom = 0;  ///< the values less the sum of `kept`
  };

  /// By robust generalised cross-validation (Lukas, 2006).
  [[nodiscard]] Filter cross_validated() const;
  /// The one with the least expected error of prediction, by Mallows' C_p.
  [[nodiscard]] Filter best_for(double sigma) const;

  /// The variance of the least-squares solution over its own.
  [[nodiscard]] double variance_over(const Filter& filter) const;
  /// How many singular directions share the noise of the least-squares solution, in effect.
  [[nodiscard]] double noisy_directions() const;
  /// Whether it explains most of the data, and leaves enough values to show their noise.
  [[nodiscard]] bool separates_noise(const Filter& filter) const;
  /// The length of what it leaves out of the least-squares solution, over its own.
  [[nodiscard]] double dropped_over_kept(const Filter& filter) const;
  /// The same against the solution of a weaker filter.
  [[nodiscard]] double dropped_over_kept(const Filter& filter, const Filter& weaker) const;

 private:
  template <class Score>
  [[nodiscard]] Filter with_least(Score&& score) const;

  VectorXd singular_;
  VectorXd parts_;  ///< of the data, along the left singular vectors
  double least_square_;
  double values_;
};

}  // namespace psgd
