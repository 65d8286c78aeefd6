#pragma once

#include <optional>

#include "algorithm/algorithm.hpp"

namespace psgd {

/// Turns evaluations into the history, the best iterate and the decision of the common stopping
/// rules.
class Monitor {
 public:
  Monitor(const Problem& problem, const Settings& settings, RunState& state)
      : problem_(problem), settings_(settings), state_(state) {}

  /// For an evaluation on the schedule.
  std::optional<StopReason> assess(const Snapshot& snapshot);

  /// A row of the history. Throws if the run has failed.
  [[nodiscard]] Metrics row_of(const Snapshot& snapshot) const;
  /// The history with the row of the run's last evaluation, which is made from all equations and
  /// is no part of a longer run's history.
  [[nodiscard]] History ending_with(Metrics row) const;

  /// Whether an earlier iterate is to be returned in place of the one with this row.
  [[nodiscard]] bool prefers_best(const Metrics& row) const;
  /// What was measured at the best iterate, if this launch found it.
  [[nodiscard]] const std::optional<Measurement>& best_total() const { return best_total_; }

  /// The residual as the stopping rules see it: equations that could not be evaluated count like
  /// the others, so that leaving them out meets no goal.
  [[nodiscard]] double judged_residual(const Measurement& total) const;

 private:
  void require_sound(const Snapshot& snapshot) const;

  const Problem& problem_;
  const Settings& settings_;
  RunState& state_;
  std::optional<Measurement> best_total_;
};

}  // namespace psgd
