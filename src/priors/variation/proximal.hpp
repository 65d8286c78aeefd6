#pragma once

#include <vector>

#include "variation/grid.hpp"

// The half of a step that needs no data. All arrays are as long as the grid, and a function works
// on a run of its rows as if that were the whole image.
namespace psgd {

/// The penalty is `weight` times the sum over the pixels of the gradient's length t. Below
/// `rounding` that is replaced by the parabola that continues it (Huber, 1964).
struct Penalty {
  double weight = 0;
  double rounding = 0;
};

/// What changes from step to step.
struct Iterates {
  MutableView x;
  MutableView ahead;  ///< x moved on by its momentum: where the gradient is taken
  /// For each direction. It tends to the gradient of x over its length.
  std::vector<MutableView> dual;

  [[nodiscard]] std::vector<MutableView> all() const {
    std::vector<MutableView> fields{x, ahead};
    fields.insert(fields.end(), dual.begin(), dual.end());
    return fields;
  }
};

/// A step of Chen, Lan and Ouyang's (2014) accelerated primal-dual method, written for its averaged
/// iterate. The method's own lies `reach` times as far along x's last move.
struct ProximalStep {
  Penalty penalty;
  double momentum = 0;
  double reach = 1;
  /// A curvature that the primal step gives up, and with which the dual moves.
  double balance = 0;
  double gradient_factor = 1;
  double damping = 1;  ///< multiplies the curvatures
  /// The bounds hold for the point so far along the move. The proof needs `reach`, but there the
  /// noise of batches would be cut off on one side.
  double clip_reach = 1;
  Bounds bounds;
  const Bounds* bounds_of_each = nullptr;
};

/// `curvatures` bound the misfit's Hessian by a diagonal. `scratch` may be the gradient. It reaches
/// one row up and one down.
void take_proximal_step(const Grid& grid, Range rows, const ProximalStep& step, View curvatures,
                        View gradient, MutableView scratch, const Iterates& iterates);

/// x ← ahead × (1 − gradient / sensitivity): Richardson and Lucy's step, with momentum.
void take_multiplicative_step(const Region& values, double momentum, View sensitivities,
                              View gradient, const Iterates& iterates);

struct Variation {
  double plain = 0;
  double rounded = 0;
  double square = 0;

  void fields(auto&& each) { each(plain, rounded, square); }
  void add(const Variation& other) {
    plain += other.plain;
    rounded += other.rounded;
    square += other.square;
  }
};
/// Summed over `rows`, of an image that goes on to the row `end`.
Variation variation_of(const Grid& grid, Range rows, std::size_t end, View x, double rounding);

}  // namespace psgd
