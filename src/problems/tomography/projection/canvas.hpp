#pragma once

#include <span>

#include "numerics/vector.hpp"
#include "projection/geometry.hpp"

namespace psgd {

/// A square image laid out for the projector kernels: zeros between its lines, which are the rows
/// or, after a turn, the columns. A kernel turns it as its beam needs.
struct Canvas {
  Canvas(Precision precision, std::size_t side)
      : size(side),
        stride(ceil_div(side + 1, 16) * 16),
        storage(precision, 2 * margin + ceil_div(side, 16) * 16 * stride) {}

  static constexpr std::size_t margin = 64;

  [[nodiscard]] MutableView line(std::size_t index) {
    return storage[{margin + index * stride, margin + index * stride + size}];
  }

  std::size_t size;
  std::size_t stride;
  Vector storage;
  bool by_columns = false;
};

void turn(Canvas& canvas, bool by_columns);

// For narrow beams. Values are in the order of the detectors, and the two are exact adjoints.

void project(Canvas& canvas, const Beam& beam, std::span<double> out);

/// canvas ← clip(canvas + factor A* w). Returns the squared distance that was clipped away.
double add_back_projection(Canvas& canvas, const Beam& beam, std::span<const double> w,
                           double factor, Bounds bounds);

}  // namespace psgd
