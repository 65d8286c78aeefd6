#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "run/run_state.hpp"

namespace psgd {

enum class StopReason : std::uint8_t {
  epochs,
  steps,
  a_priori,
  discrepancy,
  tolerance,
  stalled,
  wall_time,
  signal,
  requested
};

std::string_view name_of(StopReason reason);
std::optional<StopReason> reason_named(std::string_view name);

/// Whether the run was stopped from outside, and the same command goes on with it.
inline bool is_interruption(StopReason reason) { return reason >= StopReason::wall_time; }

struct StopRules {
  static constexpr std::uint64_t unlimited = std::numeric_limits<std::int64_t>::max();

  std::uint64_t budget = unlimited;  ///< in steps
  StopReason budget_reason = StopReason::epochs;

  /// Residuals at which to stop.
  std::optional<double> discrepancy;
  std::optional<double> tolerance;
  /// The residual by which the run is judged; it need not stop there.
  std::optional<double> goal;

  bool stalls = false;
  bool algorithm_judges_stall = false;  ///< in place of the rule below
  std::optional<double> patience;       ///< in steps; none for half of the run so far
  double least_patience = 0;            ///< in steps
  double least_progress = 0;            ///< the relative fall of the loss that counts as progress

  [[nodiscard]] std::optional<StopReason> met_by(double residual) const;

  /// Whether what ended a run after `steps` would end it under these rules too.
  [[nodiscard]] bool still_ends(StopReason reason, std::uint64_t steps) const;

  /// Notes `loss` at `step`, and tells whether it has been too long without progress.
  bool has_stalled(Low& progress, std::uint64_t step, double loss) const;
};

}  // namespace psgd
