#pragma once

#include "method/run_state.hpp"

// The projective step on all equations at once, as it serves a prior.
namespace psgd {

/// Sets the state's direction to the gradient without the part that would undo the last step. A
/// projective step along it lands in both half-spaces, so it is monotone too, and does not zigzag.
void conjugate_direction(RunState& state, View gradient);

/// Where the model cannot reach the noise level, steps that aim for it grow without bound. So
/// whenever the residual has not fallen for a while, this halves the fall that steps aim for and
/// takes x back to its lowest point, with no direction. It returns the level to aim for.
double reachable_level(RunState& state, double residual, double delta);

/// The step along the direction that moves the weights by a good part of their size. A longer one
/// from a small random start would print the start's pattern on the image, where the data cannot
/// remove it.
double trusted_step(const RunState& state);

}  // namespace psgd
