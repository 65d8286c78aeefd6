#pragma once

#include "numerics/vector.hpp"

namespace psgd {

/// The sizes of a problem, the same on every rank.
struct Description {
  std::size_t equations = 0;
  Shape shape;  ///< of the result
  std::size_t unknowns = 0;
  /// Messages and the average address x by blocks of this many unknowns. It must not depend on the
  /// rank count, because checkpoints store a stamp for each.
  std::size_t block_size = 0;
  Precision precision = Precision::f64;
  Bounds bounds;

  /// Whether a shape of three axes is rows × columns × channels, and not slices × rows × columns.
  bool has_channels = false;
  /// Whether a routine evaluation estimates the residual from a sample of the equations.
  bool samples_residual = false;

  /// An iterate that is the result itself, and one block.
  void set_shape(Shape result_shape) {
    shape = std::move(result_shape);
    block_size = unknowns = element_count(shape);
  }
};

}  // namespace psgd
