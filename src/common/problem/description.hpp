#pragma once

#include <algorithm>
#include <optional>

#include "numerics/frame.hpp"

namespace psgd {

/// The sizes of a problem, the same on every rank.
struct Description {
  std::size_t equations = 0;
  Shape shape;
  /// Where the result is only a part of the unknown.
  std::optional<Frame> frame;
  std::size_t unknowns = 0;
  /// Messages and the average address x by blocks of this many unknowns. It must not depend on the
  /// rank count, because checkpoints store a stamp for each.
  std::size_t block_size = 0;
  Precision precision = Precision::f64;
  /// They hold for every unknown, and are all that the kernels know.
  Bounds bounds;
  /// Null, or narrower ones for each unknown.
  std::shared_ptr<const std::vector<Bounds>> bounds_of_each;

  /// Whether a shape of three axes is rows × columns × channels, and not slices × rows × columns.
  bool has_channels = false;
  /// Whether the user's vectors fill the shape by columns. x itself is always by rows.
  bool fills_by_columns = false;
  /// Whether a routine evaluation estimates the residual from a sample of the equations.
  bool samples_residual = false;

  /// The part of the data's size below which a residual is mostly rounding.
  [[nodiscard]] double rounding_part() const { return precision == Precision::f32 ? 1e-5 : 1e-8; }

  [[nodiscard]] Shape result_shape() const { return frame ? shape_of(frame->box) : shape; }
  /// An unknown from values that fill the result.
  [[nodiscard]] Vector extended(Vector values) const {
    return frame ? frame->extended(values) : std::move(values);
  }

  /// Where the k-th value of a user's vector stands in x.
  [[nodiscard]] std::size_t place_of(std::size_t k) const {
    if (!fills_by_columns) return k;
    std::size_t place = 0;
    for (const std::size_t size : shape) {
      place = place * size + k % size;
      k /= size;
    }
    return place;
  }

  [[nodiscard]] Bounds bounds_of(std::size_t unknown) const {
    return bounds_of_each ? (*bounds_of_each)[unknown] : bounds;
  }
  [[nodiscard]] bool has_bounds() const { return bounds_of_each || bounds.any(); }

  /// Clips a part of x to `bounds_of_each`, if there are such.
  void clip_each(MutableView x, Range part) const {
    if (!bounds_of_each) return;
    x.visit([&]<class Real>(std::span<Real> values) {
      for (std::size_t k = part.begin; k < part.end; ++k)
        values[k] = static_cast<Real>(
            std::clamp<double>(values[k], bounds_of(k).lower, bounds_of(k).upper));
    });
  }

  /// An iterate that is the result itself, and one block.
  void set_shape(Shape result_shape) {
    shape = std::move(result_shape);
    block_size = unknowns = element_count(shape);
  }
};

}  // namespace psgd
