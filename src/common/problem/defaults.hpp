#pragma once

#include <optional>
#include <string>

namespace psgd {

/// What a kind knows about how it is best solved, with the number of workers at hand.
struct Defaults {
  std::string method = "psgd";
  double eta = 0;
  double theta = 1;
  /// Under plw, project onto the last half-space and the new one together.
  bool conjugate = false;
  std::optional<double> max_step;
  double negligible_residual = 0;
  bool average = false;
  double average_power = 3;

  /// Without a noise level, seek the least-squares solution.
  bool least_squares = false;
  /// Sampling by norm makes the average of the iterates the ordinary least-squares solution.
  bool norm_sampling_is_exact = false;

  std::size_t local_steps = 1;
  double max_merge = 1;
  /// Every shard must get the same number of epochs.
  bool balanced = false;
  /// How many workers write to one unknown; none for all of them.
  std::optional<std::size_t> writers;

  double epochs = 10000;
  /// The budget is how a run normally ends, and not a safety limit.
  bool ends_by_budget = false;
  double least_progress = 0.002;
  double least_patience = 30;  ///< in epochs
};

}  // namespace psgd
