#pragma once

#include "run/run_state.hpp"
#include "run/state_archive.hpp"

namespace psgd {

/// Three safeguards of the projective step on all equations, for a model as nonlinear as a prior.
class ConjugateSteps {
 public:
  void exchange_state(StateArchive& archive);

  /// Sets the direction to the gradient without the part that would undo the last step. A
  /// projective step along it lands in both half-spaces, so it is monotone too, and does not
  /// zigzag.
  void turn(View gradient);
  [[nodiscard]] View direction() const { return direction_; }

  /// Where the model cannot reach the noise level, steps that aim for it grow without bound. So
  /// whenever the residual has not fallen for a while, this halves the fall that steps aim for and
  /// takes x back to its lowest point, with no direction. It returns the level to aim for.
  double reachable_level(RunState& state, double residual, double delta);

  /// The step along the direction that moves the weights by a good part of their size. A longer one
  /// from a small random start would print the start's pattern on the image, where the data cannot
  /// remove it.
  [[nodiscard]] double trusted_step(View x) const;

 private:
  Vector direction_;
  Vector lowest_x_;
  Low lowest_;
  double ambition_ = 1;  ///< the part of the way from the lowest residual to the noise level
};

}  // namespace psgd
