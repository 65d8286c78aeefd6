#pragma once

#include <Eigen/Core>

#include "algorithm/method.hpp"

// What the least-squares methods share.
namespace psgd {

using Eigen::VectorXd;

inline View view_of(const VectorXd& values) {
  return view_of(std::span(values.data(), values.size()));
}
inline MutableView view_of(VectorXd& values) {
  return view_of(std::span(values.data(), values.size()));
}
/// Takes a column below 10⁻¹²⁰ for zero: the square of its unknown could overflow.
inline VectorXd without_vanishing(const VectorXd& column_squares) {
  return (column_squares.array() < 1e-240).select(0, column_squares);
}

VectorXd to_eigen(View values);
void exchange(StateArchive& archive, const std::string& name, VectorXd& field);

/// The same on every rank.
struct FitOptions {
  /// Refuses a problem that is no fit, or no linear one where `needs_matrix`.
  FitOptions(const Planning& planning, const std::string& method, bool needs_matrix);

  double values = 0;  ///< of all equations
  std::uint64_t seed = 0;
  /// Where the equations' noise levels differ, a value of level σ has the weight
  /// `typical_sigma` / max(σ, `least_sigma`). Otherwise both are zero.
  double typical_sigma = 0;
  double least_sigma = 0;

  /// Under `auto`: another method takes over where this one does not suit.
  bool has_successor = false;
  /// That one is then cheaper after so many passes.
  double most_passes = infinity;

  [[nodiscard]] bool is_weighted() const { return typical_sigma > 0; }
};

/// A run of such a method, as the server sees it. Residuals are in the weighted norm.
class Fit {
 public:
  Fit(const ServerContext& server, const FitOptions& own);

  const Problem& problem;
  const StopRules& stop;
  RunState& state;
  const FitOptions& options;

  const Eigen::Index unknowns;
  const bool is_linear;
  const double epsilon;  ///< of the precision
  /// Both are empty without bounds.
  VectorXd lower;
  VectorXd upper;

  [[nodiscard]] VectorXd x() const { return to_eigen(state.x); }
  void set_x(const VectorXd& values) const { copy(view_of(values), state.x); }
  [[nodiscard]] VectorXd start() const { return to_eigen(problem.start()); }
  /// Within the bounds, and rounded to the precision.
  [[nodiscard]] VectorXd feasible(const VectorXd& point) const;
  /// 0 for each unknown that a bound holds against the gradient, and 1 for the others.
  [[nodiscard]] VectorXd free_at(const VectorXd& point, const VectorXd& gradient) const;

  [[nodiscard]] double passes_left() const {
    return static_cast<double>(stop.budget - state.done.steps) /
           static_cast<double>(problem.description().equations);
  }
  /// The relative error of x that counts as none.
  [[nodiscard]] double accuracy() const { return 5 * std::sqrt(epsilon); }
  /// The norm of the noise: as found, or else as given; 0 if unknown.
  [[nodiscard]] double delta() const;
  /// Whether the run is to stop before it fits the noise.
  [[nodiscard]] bool regularises() const { return stop.discrepancy || state.found_noise > 0; }
  [[nodiscard]] bool must_estimate() const {
    return problem.noise_claim == Problem::Claim::to_estimate && state.found_noise == 0;
  }
  /// Whether the job says nothing of the noise.
  [[nodiscard]] bool is_unwarned() const {
    return !problem.noise && problem.noise_claim == Problem::Claim::nothing;
  }
  /// The largest residual that the noise explains.
  [[nodiscard]] double noise_ceiling() const { return ceiling_of(delta()); }
  [[nodiscard]] bool is_within_tolerance(double residual) const {
    return !problem.noise && stop.goal && residual <= *stop.goal;
  }

  /// For an x that passed a test of optimality, which `proof` words. The noise may contradict it.
  [[nodiscard]] Ending at_least_squares(double residual, const std::string& proof) const;
  /// For an x at which the residual does not fall further. `fact` says what is known of it.
  [[nodiscard]] Ending by_noise_level(StopReason reason, double residual,
                                      const std::string& fact) const;
  [[nodiscard]] Ending at_tolerance(double residual) const;
  /// For a solution that is `ratio` times as large as one that fits the data nearly as well.
  [[nodiscard]] static Ending dominated_by_noise(StopReason reason, double ratio);

 private:
  [[nodiscard]] double ceiling_of(double level) const;
};

}  // namespace psgd
