#include "row_steps/annealing.hpp"

#include <algorithm>

namespace psgd {
namespace {

// Chosen on the first half of bench/tables.py and on the two MNISTs; checked on the second half.
constexpr double shortening = 3;
/// Of the loss. A smaller fall is mostly the noise of the steps.
constexpr double least_progress = 0.003;
/// Of the loss: what a length of steps must gain for a shorter one to be tried.
constexpr double least_gain = 0.01;

}  // namespace

void Annealing::exchange_state(StateArchive& archive) {
  archive("scale", scale_);
  archive("first_loss", first_loss_);
  archive("stage_loss", stage_loss_);
  archive("stage_step", stage_step_);
  archive("progress_loss", progress_loss_);
  archive("progress_step", progress_step_);
  archive("best_loss", best_loss_);
  archive("best_step", best_step_);
  archive("best", best_);
  archive("way", way_);
  archive("last_step", last_step_);
  archive("is_over", is_over_);
}

// A plateau may last a good part of the way so far, and that at the start some thousand steps.
double Annealing::patience() const {
  const double way = way_ + static_cast<double>(progress_step_ - stage_step_);
  return std::max({0.25 * way, 5e3, std::min(2 * static_cast<double>(epoch_steps_), 3e5)});
}

double Annealing::steps_left(std::uint64_t step) const {
  if (last_step_ > 0) return static_cast<double>(last_step_ - std::min(last_step_, step));
  // There is usually one more stage before the last leg.
  const auto idle = static_cast<double>(step - std::min(step, progress_step_));
  return std::max(0.0, patience() - idle) + (scale_ == 1 ? 3 : 1) * patience();
}

Annealing::Advice Annealing::review(double loss, View x, std::uint64_t step, std::uint64_t now) {
  if (last_step_ > 0) {
    is_over_ = step >= last_step_;
    return is_over_ ? Advice::stop : Advice::go_on;
  }
  if (first_loss_ == 0) stage_loss_ = progress_loss_ = best_loss_ = first_loss_ = 2 * loss + 1e-300;
  // A loss that can reach zero would fall for ever, long after it matters.
  loss += 1e-4 * first_loss_;
  if (loss < best_loss_) {
    best_loss_ = loss;
    best_step_ = std::max(step, stage_step_);
    if (stops_early_) best_ = Vector::copy_of(x);
  }
  if (loss < (1 - least_progress) * progress_loss_) {
    progress_loss_ = loss;
    progress_step_ = std::max(step, stage_step_);
  }
  if (static_cast<double>(step) < static_cast<double>(progress_step_) + patience())
    return Advice::go_on;

  const bool has_gained = best_loss_ < (1 - least_gain) * stage_loss_;
  way_ += static_cast<double>(best_step_ - stage_step_);
  stage_loss_ = progress_loss_ = best_loss_;
  stage_step_ = progress_step_ = best_step_ = now;
  if (has_gained) {
    scale_ /= shortening;
    return stops_early_ ? Advice::go_back : Advice::shorten;
  }
  if (!stops_early_) return Advice::go_on;
  is_over_ = !has_held_out_;
  if (is_over_) return Advice::stop;
  // Long enough for the rows that were held out to leave their mark.
  last_step_ = now + static_cast<std::uint64_t>(std::max(0.5 * way_, 1.0));
  return Advice::go_back;
}

}  // namespace psgd
