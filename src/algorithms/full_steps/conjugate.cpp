#include "full_steps/conjugate.hpp"

#include "numerics/kernels.hpp"

namespace psgd {

void ConjugateSteps::exchange_state(StateArchive& archive) {
  archive("direction", direction_);
  archive("lowest_x", lowest_x_);
  archive("lowest_residual", lowest_.loss);
  archive("lowest_step", lowest_.step);
  archive("ambition", ambition_);
}

void ConjugateSteps::turn(View gradient) {
  if (direction_.empty()) direction_ = Vector(gradient.precision, gradient.size);
  const double undone = -dot(gradient, direction_);
  scale(direction_, undone > 0 ? undone / squared_norm(direction_) : 0);
  add_scaled(1, gradient, direction_);
}

double ConjugateSteps::reachable_level(RunState& state, double residual, double delta) {
  constexpr std::uint64_t patience = 25;
  constexpr double hopeless = 30;
  const std::uint64_t step = state.done.steps;
  if (residual < lowest_.loss) {
    lowest_ = {residual, step};
    lowest_x_ = state.x;
  } else if (step >= lowest_.step + patience || residual > hopeless * lowest_.loss) {
    lowest_.step = step;
    ambition_ /= 2;
    state.x = lowest_x_;
    direction_ = {};
  }
  return std::lerp(lowest_.loss, delta, ambition_);
}

double ConjugateSteps::trusted_step(View x) const {
  const double size = squared_norm(x);
  return size > 0 ? 0.4 * std::sqrt(size / squared_norm(direction_)) : infinity;
}

}  // namespace psgd
