#pragma once

#include "numerics/region.hpp"
#include "problem/structure.hpp"

namespace psgd {

/// The pixels of one image, which may have one to three dimensions. Workers divide it by rows.
struct Grid {
  /// Of each of its images.
  Grid(const Description& description, const Structure& structure);

  std::size_t planes = 1;
  std::size_t rows = 1;
  std::size_t columns = 1;
  std::size_t channels = 1;
  Box frame;  ///< the planes, rows and columns that the user gets

  [[nodiscard]] std::size_t line() const { return columns * channels; }
  [[nodiscard]] std::size_t size() const { return planes * rows * line(); }
  /// In memory the planes follow each other, or else the rows do.
  bool has_rows_outermost = false;
  [[nodiscard]] std::size_t row_stride() const {
    return (has_rows_outermost ? planes : 1) * line();
  }
  [[nodiscard]] std::size_t plane_stride() const {
    return (has_rows_outermost ? 1 : rows) * line();
  }
  /// Columns, rows and perhaps planes: a field of gradients has so many components.
  [[nodiscard]] std::size_t directions() const { return planes > 1 ? 3 : 2; }

  /// Bounds the squared norm of the map from an image to its gradient.
  [[nodiscard]] double gradient_norm_square() const {
    return rows > 1 ? 4 * static_cast<double>(directions()) : 4;
  }

  /// Those values of a line, counted through all planes, that lie in the frame.
  [[nodiscard]] Range framed(std::size_t line_index) const;
  /// The values of these rows, in all planes.
  [[nodiscard]] Region values_of(const Region& some_rows) const;
  /// The rows that hold these values, counted from any image's first.
  [[nodiscard]] Region rows_of(const std::vector<Range>& values) const;
};

}  // namespace psgd
