#include "method/conjugate.hpp"

#include "numerics/kernels.hpp"

namespace psgd {

void conjugate_direction(RunState& state, View gradient) {
  if (state.direction.empty()) state.direction = Vector(gradient.precision, gradient.size);
  const double undone = -dot(gradient, state.direction);
  scale(state.direction, undone > 0 ? undone / squared_norm(state.direction) : 0);
  add_scaled(1, gradient, state.direction);
}

double reachable_level(RunState& state, double residual, double delta) {
  constexpr std::uint64_t patience = 25;
  constexpr double hopeless = 30;
  if (residual < state.review_residual) {
    state.review_residual = residual;
    state.review_step = state.steps;
    state.anchor = state.x;
  } else if (state.steps >= state.review_step + patience ||
             residual > hopeless * state.review_residual) {
    state.review_step = state.steps;
    state.cooling /= 2;
    state.x = state.anchor;
    state.direction = {};
  }
  return std::lerp(state.review_residual, delta, state.cooling);
}

double trusted_step(const RunState& state) {
  const double size = squared_norm(state.x);
  return size > 0 ? 0.4 * std::sqrt(size / squared_norm(state.direction)) : RunState::none;
}

}  // namespace psgd
