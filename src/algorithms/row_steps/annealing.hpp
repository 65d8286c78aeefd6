#pragma once

#include <optional>
#include <string>

#include "run/state_archive.hpp"

namespace psgd {

/// Shortens the steps whenever a loss has ceased to fall. Long steps find the way, but leave noise
/// and a bias in x, which only shorter ones take out.
///
/// A run that may stop early goes back to its best iterate each time, and ends once shorter steps
/// gain nothing. If it held equations out to measure the loss, it first takes a last leg on all.
class Annealing {
 public:
  Annealing(bool stops_early, bool holds_out, std::uint64_t epoch_steps)
      : stops_early_(stops_early), has_held_out_(holds_out), epoch_steps_(epoch_steps) {}

  void exchange_state(StateArchive& archive);

  /// Of the steps' length.
  [[nodiscard]] double scale() const { return scale_; }
  [[nodiscard]] bool holds_out() const { return has_held_out_ && last_step_ == 0; }
  [[nodiscard]] bool is_over() const { return is_over_; }
  [[nodiscard]] double steps_left(std::uint64_t step) const;

  enum class Advice : std::uint8_t { go_on, shorten, go_back, stop };
  /// `loss` is that of `x`, the estimate after `step` steps; `now` counts those since, too.
  Advice review(double loss, View x, std::uint64_t step, std::uint64_t now);
  /// Where to go back to.
  [[nodiscard]] View best() const { return best_; }

 private:
  [[nodiscard]] double patience() const;

  bool stops_early_;
  bool has_held_out_;
  std::uint64_t epoch_steps_;

  double scale_ = 1;
  double first_loss_ = 0;
  double stage_loss_ = 0;  ///< the least before the present length
  std::uint64_t stage_step_ = 0;
  double progress_loss_ = 0;  ///< as of the last fall that counted
  std::uint64_t progress_step_ = 0;
  double best_loss_ = 0;
  std::uint64_t best_step_ = 0;
  Vector best_;
  double way_ = 0;               ///< the steps that led to the best iterate in earlier stages
  std::uint64_t last_step_ = 0;  ///< zero until the last leg
  bool is_over_ = false;
};

}  // namespace psgd
