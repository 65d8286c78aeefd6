#pragma once

#include <string>

#include "numerics/vector.hpp"
#include "storage/image_file.hpp"

namespace psgd {

/// One image out of a result: all of it, or the middle slice of a stack.
struct Picture {
  /// `shape` has two or three axes.
  Picture(const Shape& shape, View all, bool has_channels);

  std::size_t rows;
  std::size_t columns;
  std::size_t channels;
  View values;

  /// The values shown as black and as white. A few outliers do not set them.
  [[nodiscard]] Bounds window() const;
  /// Averaged over squares until neither side exceeds `longest`.
  [[nodiscard]] Bitmap bitmap(Bounds shown, std::size_t longest = SIZE_MAX) const;
  /// A figure with a colour bar.
  [[nodiscard]] std::string html(const std::string& title, Bounds shown,
                                 bool is_large = false) const;
};

}  // namespace psgd
