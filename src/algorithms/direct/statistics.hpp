#pragma once

#include "direct/factor.hpp"

namespace psgd {

/// What a factor at the solution tells about it.
class Statistics {
 public:
  explicit Statistics(const Fit& fit) : fit_(fit) {}

  void exchange_state(StateArchive& archive);
  /// `rhs` is the factor's, for all of x and not for a step. `square` is ‖r‖² at x.
  void measure(const Factor& factor, const VectorXd& rhs, const VectorXd& x, double square);

  /// The verdict, unless the job says nothing of a noise that dominates x.
  [[nodiscard]] Ending checked(Ending ending) const;
  [[nodiscard]] bool is_deficient() const { return rank_ < fit_.unknowns; }
  [[nodiscard]] Eigen::Index rank() const { return rank_; }

  void describe(Facts& facts) const;
  void attach(Attachments& attachments) const;

 private:
  const Fit& fit_;
  Eigen::Index rank_ = 0;
  double condition_ = 0;  ///< zero until measured
  VectorXd errors_;       ///< empty if nothing tells the noise
  double noise_over_signal_ = 0;
};

/// Fewer than this, however poorly determined, do not make a fit ill-posed.
constexpr double few_unknowns = 3;

/// What a run with a noise level should do in place of least squares.
struct Advice {
  /// How many unknowns' worth of freedom to give up; zero if that would gain little.
  double freedom_to_drop = 0;
  /// The norm of the noise, where the data tells it better than the level does.
  std::optional<double> found_noise;
};

/// `rhs` is as above.
Advice advise(const Factor& factor, const VectorXd& rhs, const Fit& fit, double delta);

/// The norm of the noise, by cross-validation; nothing if it cannot be told from the signal.
std::optional<double> estimate_noise(const Factor& factor, const VectorXd& rhs, const Fit& fit);

}  // namespace psgd
