#pragma once

#include "row_steps/row_options.hpp"
#include "stepping/iterate.hpp"

namespace psgd {

/// Steers a run that has no noise level. While the residual keeps falling the equations may be
/// consistent, and plain projections are fastest. Once it does not, the iterates circle the
/// least-squares solution: the run then averages them and shortens its steps until the average
/// rests.
class Settling {
 public:
  void exchange_state(StateArchive& archive);
  void add(const Tally& tally) {
    residual_squares_ += tally.residual_squares;
    gradient_squares_ += tally.gradient_squares;
  }

  /// Call it after each evaluation; it returns true at rest.
  bool review(const RunState& state, const Settings& settings, Iterate& iterate, View snapshot,
              double residual);

  [[nodiscard]] bool has_begun() const { return settling_from_ != 0; }
  [[nodiscard]] double cooling() const { return cooling_; }
  [[nodiscard]] double typical_step() const { return typical_step_; }

 private:
  Vector anchor_;  ///< the average at the last review
  std::uint64_t review_step_ = 0;
  std::uint64_t settling_from_ = 0;
  double review_residual_ = infinity;
  double average_residual_ = infinity;  ///< when the average last began anew
  double cooling_ = 1;
  double typical_step_ = 0;
  double residual_squares_ = 0;  ///< of the steps since the last review
  double gradient_squares_ = 0;
};

/// The rule for the next batch of such a run.
StepRule cooled(const RowOptions& options, double cooling, double typical_step);

}  // namespace psgd
