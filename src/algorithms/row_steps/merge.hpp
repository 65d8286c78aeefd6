#pragma once

#include <algorithm>

namespace psgd {

/// The half-space ⟨z − x_s, d⟩ ≥ b that a worker found on its way from x_s to x_s + d. It holds
/// every solution z, however old it is.
struct HalfSpace {
  double start_dot = 0;  ///< ⟨x_s, d⟩
  double offset = 0;     ///< b

  static HalfSpace from_path(double start_dot, double displacement_square, double gain) {
    return {start_dot, (displacement_square + gain) / 2};
  }

  /// The t of x ← x + t d for the current iterate x, given ⟨x, d⟩.
  [[nodiscard]] double weight(double current_dot, double most) const {
    if (!(offset > 0)) return 0;
    return std::clamp(1 - (current_dot - start_dot) / offset, 0.0, most);
  }
};

}  // namespace psgd
