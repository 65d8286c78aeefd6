#pragma once

#include <optional>
#include <string>

namespace psgd {

/// What a kind knows about how it is best solved, with the number of workers at hand.
struct Defaults {
  /// What `auto` comes to, and why. It is empty for a fit, where `auto` measures the problem.
  std::string method = "psgd";
  std::string reason;
  /// The equations are the user's own, and x is to fit them in the least-squares sense.
  [[nodiscard]] bool is_fit() const { return method.empty(); }
  /// A fit's F is a matrix with so many stored entries.
  std::optional<double> matrix_entries;
  /// Evaluating one equation costs nearly as much as evaluating all of a shard.
  bool works_at_once = false;
  /// The derivative comes from differences, and a rough one at half the cost.
  bool has_rough_derivative = false;

  /// It is no fit, but `lbfgs` may minimise its weighted square, which is convex.
  bool has_convex_loss = false;
  /// Its history has more than the residual, which only an evaluation measures.
  bool has_metrics = false;
  /// In epochs; none for about each.
  std::optional<double> history_every;

  double eta = 0;
  double theta = 1;
  /// Under plw, project onto the last half-space and the new one together.
  bool conjugate = false;
  std::optional<double> max_step;
  double negligible_residual = 0;
  bool average = false;
  double average_power = 3;
  double thinning = 0;
  /// Shorten the steps when the presenter's loss stalls.
  bool anneals = false;
  /// And end the run when that no longer helps.
  bool stops_early = false;

  std::size_t local_steps = 1;
  double max_merge = 1;
  /// So many workers may step at once; none for all.
  std::optional<std::size_t> at_once;
  double momentum = 0;
  /// Every shard must get the same number of epochs.
  bool balanced = false;
  /// How many workers write to one unknown; none for all of them.
  std::optional<std::size_t> writers;

  double epochs = 10000;
  /// The budget is how a run normally ends, and not a safety limit.
  bool ends_by_budget = false;
  /// The part of the data's norm that a sound model of this kind may leave unexplained.
  double modest_misfit = 0;
  double least_progress = 0.002;
  double least_patience = 30;  ///< in epochs
};

}  // namespace psgd
