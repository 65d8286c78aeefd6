#pragma once

#include <optional>

#include "method/iterate.hpp"
#include "problem/problem.hpp"
#include "protocol/messages.hpp"

namespace psgd {

/// An iterate that is being evaluated, and what the workers have said of it.
struct Snapshot {
  Payload x;
  std::uint64_t step = 0;
  double seconds = 0;
  std::vector<std::uint64_t> drawn;
  std::uint64_t skipped = 0;
  std::uint64_t unevaluable = 0;
  Measurement total;
  Vector gradient;
};

/// Turns evaluations into the history, the best iterate and the decision to stop.
class Assessor {
 public:
  /// `truth` may be empty.
  Assessor(Problem& problem, const Settings& settings, View truth)
      : problem_(problem), settings_(settings), truth_(truth) {}

  /// A row of the history. Throws if the run has failed.
  Metrics row_of(const Snapshot& snapshot, const RunState& state);

  /// Adds a row to the history, and keeps the iterate if it is the best so far.
  static void record(const Metrics& row, const Snapshot& snapshot, RunState& state);

  /// For an evaluation on the schedule.
  std::optional<StopReason> assess(const Snapshot& snapshot, RunState& state, Iterate& iterate);

  /// The residual as the stopping rules see it: equations that could not be evaluated count like
  /// the others, so that leaving them out meets no goal.
  [[nodiscard]] double judged_residual(const Measurement& total) const;

 private:
  Problem& problem_;
  const Settings& settings_;
  View truth_;
};

}  // namespace psgd
