#include "run/stopping.hpp"

#include <algorithm>
#include <array>

namespace psgd {
namespace {

constexpr std::array<std::string_view, 12> names{
    "epochs",    "steps",   "a_priori",  "discrepancy", "tolerance", "least_squares",
    "converged", "stalled", "wall_time", "signal",      "requested", "workers_lost"};
constexpr std::array<std::string_view, 4> verdicts{"solved", "approximate", "unfinished",
                                                   "doubtful"};

template <class Enum>
std::optional<Enum> named(std::span<const std::string_view> all, std::string_view name) {
  const auto found = std::ranges::find(all, name);
  return found == all.end() ? std::nullopt : std::optional(static_cast<Enum>(found - all.begin()));
}

}  // namespace

std::string_view name_of(StopReason reason) { return names.at(static_cast<std::size_t>(reason)); }

std::string_view name_of(Verdict verdict) { return verdicts.at(static_cast<std::size_t>(verdict)); }

std::optional<StopReason> reason_named(std::string_view name) {
  return named<StopReason>(names, name);
}

std::optional<Verdict> verdict_named(std::string_view name) {
  return named<Verdict>(verdicts, name);
}

std::optional<StopReason> StopRules::met_by(double residual) const {
  if (discrepancy && residual <= *discrepancy) return StopReason::discrepancy;
  if (tolerance && residual <= *tolerance) return StopReason::tolerance;
  return std::nullopt;
}

bool StopRules::still_ends(StopReason reason, std::uint64_t steps) const {
  if (steps >= budget) return true;
  if (reason == StopReason::stalled) return stalls;
  if (reason == StopReason::tolerance) return tolerance.has_value();
  return reason == StopReason::discrepancy || reason == StopReason::least_squares ||
         reason == StopReason::converged;
}

bool StopRules::has_stalled(Low& progress, std::uint64_t step, double loss) const {
  if (loss < (1 - least_progress) * progress.loss) progress = {loss, step};
  return stalls && static_cast<double>(step) >= step_of_stall(progress);
}

double StopRules::step_of_stall(const Low& progress) const {
  const auto last = static_cast<double>(progress.step);
  return last + patience.value_or(std::max(least_patience, last));
}

}  // namespace psgd
