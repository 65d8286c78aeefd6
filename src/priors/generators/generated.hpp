#pragma once

#include <functional>

#include "generators/generator.hpp"
#include "problem/problem.hpp"

namespace psgd {

/// The image is clip(base + unit × G(w)).
struct GeneratedImage {
  /// A generator holds scratch, so each evaluator has its own.
  std::function<std::unique_ptr<Generator>()> make_generator;
  Vector base;
  double unit = 1;
};

/// Changes the problem into the equations F_i(image(w)) = y_i in the weights w. `defaults` are the
/// new problem's.
void solve_for_weights(Problem& problem, GeneratedImage image, Defaults defaults,
                       Collective& collective);

}  // namespace psgd
