#pragma once

#include <span>

#include "numerics/vector.hpp"

namespace psgd {

/// Square slices, interleaved: the values of one pixel in all of them lie side by side, so a vector
/// takes several slices at once. A border of zeros surrounds them.
class Columns {
 public:
  Columns() = default;
  /// Each pixel has room for `own_depth` values, and the first slice's is at `own_lead`.
  Columns(Precision precision, std::size_t side, std::size_t own_depth, std::size_t own_lead = 0);

  std::size_t size = 0;
  std::size_t depth = 0;
  std::size_t lead = 0;
  Vector storage;

  /// The distance between rows. One more of each lies before the image, and two behind it.
  [[nodiscard]] std::size_t stride() const { return (size + 3) * depth; }
  template <class Real>
  [[nodiscard]] Real* pixel(std::size_t row, std::size_t column) {
    return storage.as<Real>().data() + (row + 1) * stride() + (column + 1) * depth;
  }

  /// All else becomes zero.
  void load(std::span<const View> slices);
  void store(std::span<const MutableView> slices);
  void add_to(std::span<const MutableView> slices);
  /// Of what a back-projection has spilt there.
  void clear_border();
  /// The same, also above and below so many slices; and those are clipped. Returns the squared
  /// distance that was clipped away.
  double tidy(std::size_t slices, Bounds bounds);
};

}  // namespace psgd
