#include "run/forecast.hpp"

#include <algorithm>
#include <cmath>

namespace psgd {
namespace {

/// The residual is taken to fall as over the later half of the run. That is a power of the steps
/// on an ill-posed problem and exponential on another, so the forecast is the two's geometric mean.
std::optional<double> steps_to(double goal, const History& history) {
  if (!history.contains("step")) return std::nullopt;
  const std::vector<double>& steps = history.at("step");
  const std::vector<double>& residuals = history.at("residual");
  const std::size_t half = std::ranges::lower_bound(steps, steps.back() / 2) - steps.begin();
  if (steps[half] == 0 || !(residuals[half] > residuals.back())) return std::nullopt;
  const double spans = std::max(0.0, std::log(residuals.back() / goal)) /
                       std::log(residuals[half] / residuals.back());
  const double by_power = steps.back() * (std::pow(steps.back() / steps[half], spans) - 1);
  return std::sqrt(by_power * spans * (steps.back() - steps[half]));
}

}  // namespace

std::optional<double> steps_left(const RunState& state, const Settings& settings) {
  const StopRules& stop = settings.stop;
  const auto done = static_cast<double>(state.done.steps);
  const double budget = static_cast<double>(stop.budget) - done;
  const double goal = std::max(stop.discrepancy.value_or(0), stop.tolerance.value_or(0));
  if (goal == 0 && !stop.stalls && !stop.ends_by_algorithm)
    return stop.budget == StopRules::unlimited ? std::nullopt : std::optional(budget);
  auto left = goal > 0 ? steps_to(goal, state.history) : std::nullopt;
  if (stop.stalls && state.history.contains("step") && state.history.at("step").size() > 2) {
    // Progress that is too slow for the goal is likely to cease within as long again.
    const double stall = stop.step_of_stall(state.progress) - done;
    left = std::min(left.value_or(HUGE_VAL), std::max(stall, 0.0) + (left ? done : 0));
  }
  if (!left) return stop.has_own_budget ? std::optional(budget) : std::nullopt;
  return std::min(*left, budget);
}

}  // namespace psgd
