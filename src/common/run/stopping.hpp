#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "run/run_state.hpp"

namespace psgd {

enum class StopReason : std::uint8_t {
  epochs,
  steps,
  a_priori,
  discrepancy,
  tolerance,
  least_squares,
  converged,
  stalled,
  wall_time,
  signal,
  requested,
  workers_lost
};

std::string_view name_of(StopReason reason);
std::optional<StopReason> reason_named(std::string_view name);

/// Whether the run was stopped from outside, and the same command goes on with it.
inline bool is_interruption(StopReason reason) { return reason >= StopReason::wall_time; }

/// How far a result can be trusted; docs/outputs.md defines each.
enum class Verdict : std::uint8_t { solved, approximate, unfinished, doubtful };

std::string_view name_of(Verdict verdict);
std::optional<Verdict> verdict_named(std::string_view name);

/// Why a run ends, and what is known of its result.
struct Ending {
  StopReason reason = StopReason::stalled;
  Verdict verdict = Verdict::doubtful;
  std::string evidence;  ///< a clause for the user; for a doubt, with the causes and what to try
};

struct StopRules {
  static constexpr std::uint64_t unlimited = std::numeric_limits<std::int64_t>::max();

  /// The default τ lies this far above the level at which steps cease, or it could never be met.
  static constexpr double discrepancy_margin = 1.02;
  /// Up to this multiple of the noise level, a residual may be due to a level that is known only
  /// roughly, or to a model that is nearly right.
  static constexpr double modest_excess = 2;

  std::uint64_t budget = unlimited;  ///< in steps
  StopReason budget_reason = StopReason::epochs;

  /// Residuals at which to stop.
  std::optional<double> discrepancy;
  std::optional<double> tolerance;
  /// The residual by which the run is judged; it need not stop there.
  std::optional<double> goal;
  /// Whether the job set the rule itself.
  bool has_own_discrepancy = false;
  bool has_own_tolerance = false;
  bool has_own_budget = false;

  bool ends_by_algorithm = false;
  bool stalls = false;

  std::optional<double> patience;  ///< in steps; none for half of the run so far
  double least_patience = 0;       ///< in steps
  double least_progress = 0;       ///< the relative fall of the loss that counts as progress

  [[nodiscard]] std::optional<StopReason> met_by(double residual) const;

  /// Whether what ended a run after `steps` would end it under these rules too.
  [[nodiscard]] bool still_ends(StopReason reason, std::uint64_t steps) const;

  /// If there is no more progress.
  [[nodiscard]] double step_of_stall(const Low& progress) const;
  /// Notes `loss` at `step`, and tells whether it has been too long without progress.
  bool has_stalled(Low& progress, std::uint64_t step, double loss) const;
};

}  // namespace psgd
