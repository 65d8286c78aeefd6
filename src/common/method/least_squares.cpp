#include "method/least_squares.hpp"

#include <cmath>
#include <utility>

#include "numerics/kernels.hpp"

namespace psgd {
namespace {

constexpr std::uint64_t first_review_epochs = 8;
// From one review to the next, in which time the run grows by half:
constexpr double consistent_fall = 0.9;  // of the residual
constexpr double resting_fall = 0.95;
constexpr double resting_move = 0.003;  // of the average, relative to its norm
constexpr double harmless_jitter = 0.02;
constexpr double cooling_factor = 0.4;

double relative_distance(View a, View b) {
  const double distance = squared_distance(a, b);
  return distance == 0 ? 0 : std::sqrt(distance / squared_norm(b));
}

}  // namespace

bool review_least_squares(RunState& state, Iterate& iterate, const Settings& settings,
                          View snapshot, double residual) {
  if (state.settling_from != 0 && residual < state.average_residual / 2) {
    iterate.restart_average();  // the old iterates only hold it back
    state.average_residual = residual;
  }
  if (state.steps < std::max(state.review_step * 3 / 2, first_review_epochs * settings.epoch_steps))
    return false;
  state.review_step = state.steps;
  const double fall = residual / std::exchange(state.review_residual, residual);
  const double residual_squares = std::exchange(state.residual_squares, 0);
  const double gradient_squares = std::exchange(state.gradient_squares, 0);
  if (state.settling_from == 0) {
    if (fall < consistent_fall) return false;
    state.settling_from = state.steps;
    state.typical_step = gradient_squares > 0 ? residual_squares / gradient_squares : 1;
    state.average_residual = residual;
    iterate.restart_average();
    return false;
  }
  const Vector anchor = std::exchange(state.anchor, Vector::copy_of(snapshot));
  if (anchor.empty()) return false;
  const double move = relative_distance(anchor, snapshot);
  const double jitter = relative_distance(state.x, snapshot);
  // The bias of the average shrinks with the jitter, but short steps would slow a run that still
  // travels.
  if (jitter > std::max(harmless_jitter, 2 * move)) state.cooling *= cooling_factor;
  return move < resting_move && fall > resting_fall;
}

StepRule cooled(const Settings& settings, double cooling, double typical_step) {
  StepRule rule = settings.rule;
  if (settings.cooling == Cooling::by_theta) rule.theta_scale = cooling;
  if (settings.cooling == Cooling::by_cap)
    rule.max_step = std::min(rule.max_step, cooling * typical_step);
  return rule;
}

}  // namespace psgd
