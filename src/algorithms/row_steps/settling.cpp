#include "row_steps/settling.hpp"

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

void Settling::exchange_state(StateArchive& archive) {
  archive("anchor", anchor_);
  archive("review_step", review_step_);
  archive("settling_from", settling_from_);
  archive("review_residual", review_residual_);
  archive("average_residual", average_residual_);
  archive("cooling", cooling_);
  archive("typical_step", typical_step_);
  archive("residual_squares", residual_squares_);
  archive("gradient_squares", gradient_squares_);
}

bool Settling::review(const RunState& state, const Settings& settings, Iterate& iterate,
                      View snapshot, double residual) {
  if (settling_from_ != 0 && residual < average_residual_ / 2) {
    iterate.restart_average();  // the old iterates only hold it back
    average_residual_ = residual;
  }
  if (state.done.steps < std::max(review_step_ * 3 / 2, first_review_epochs * settings.epoch_steps))
    return false;
  review_step_ = state.done.steps;
  const double fall = residual / std::exchange(review_residual_, residual);
  const double residual_squares = std::exchange(residual_squares_, 0);
  const double gradient_squares = std::exchange(gradient_squares_, 0);
  if (settling_from_ == 0) {
    if (fall < consistent_fall) return false;
    settling_from_ = state.done.steps;
    typical_step_ = gradient_squares > 0 ? residual_squares / gradient_squares : 1;
    average_residual_ = residual;
    iterate.restart_average();
    return false;
  }
  const Vector anchor = std::exchange(anchor_, Vector::copy_of(snapshot));
  if (anchor.empty()) return false;
  const double move = relative_distance(anchor, snapshot);
  const double jitter = relative_distance(state.x, snapshot);
  // The bias of the average shrinks with the jitter, but short steps would slow a run that still
  // travels.
  if (jitter > std::max(harmless_jitter, 2 * move)) cooling_ *= cooling_factor;
  return move < resting_move && fall > resting_fall;
}

StepRule cooled(const RowOptions& options, double cooling, double typical_step) {
  StepRule rule = options.rule;
  if (options.cooling == Cooling::by_theta) rule.theta_scale = cooling;
  if (options.cooling == Cooling::by_cap)
    rule.max_step = std::min(rule.max_step, cooling * typical_step);
  return rule;
}

}  // namespace psgd
