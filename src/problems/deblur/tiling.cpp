#include "deblur/tiling.hpp"

#include <algorithm>

namespace psgd {
namespace {

/// Enough values that a tile's noise is close to its expected norm, and little halo beside them.
std::size_t tiles_along(std::size_t size, std::size_t kernel) {
  return std::max<std::size_t>(1, size / std::max<std::size_t>(64, 2 * kernel));
}

}  // namespace

Tiling::Tiling(Shape image_shape, Shape kernel, Boundary boundary)
    : shape(std::move(image_shape)),
      kernel_(std::move(kernel)),
      boundary_(boundary),
      down_(tiles_along(shape[1], kernel_[1])),
      across_(tiles_along(shape[2], kernel_[2])) {}

Tiling::Tile Tiling::tile(std::size_t id) const {
  const auto part = [](std::size_t size, std::size_t index, std::size_t parts) {
    return Range{size * index / parts, size * (index + 1) / parts};
  };
  return {part(shape[0], id / (down_ * across_), pages()),
          part(shape[1], band_of(id), down_),
          part(shape[2], id % across_, across_),
          {0, shape[3]}};
}

Shape Tiling::sharp_shape() const {
  Shape sharp = shape;
  for (std::size_t axis = 0; axis < 3 && boundary_ == Boundary::open; ++axis)
    sharp[axis] += kernel_[axis] - 1;
  return sharp;
}

Box Tiling::frame() const {
  Box box = whole_box(shape);
  for (std::size_t axis = 0; axis < 3 && boundary_ == Boundary::open; ++axis)
    box[axis] = {(kernel_[axis] - 1) / 2, (kernel_[axis] - 1) / 2 + shape[axis]};
  return box;
}

std::vector<std::ptrdiff_t> Tiling::sources(Range range, std::size_t axis) const {
  const auto size = static_cast<std::ptrdiff_t>(shape[axis]);
  std::vector<std::ptrdiff_t> indices(range.size() + kernel_[axis] - 1);
  std::iota(indices.begin(), indices.end(), static_cast<std::ptrdiff_t>(range.begin));
  if (boundary_ == Boundary::open) return indices;
  for (std::ptrdiff_t& index : indices) {
    index -= static_cast<std::ptrdiff_t>((kernel_[axis] - 1) / 2);
    if (index >= 0 && index < size) continue;
    const std::ptrdiff_t mirrored = index < 0 ? -1 - index : 2 * size - 1 - index;
    index = boundary_ == Boundary::zero      ? -1
            : boundary_ == Boundary::reflect ? mirrored
                                             : (index + size) % size;
  }
  return indices;
}

std::vector<Tiling::Piece> Tiling::pieces(const Tile& tile) const {
  const Shape sharp = sharp_shape();
  const std::vector<std::ptrdiff_t> rows = sources(tile[1], 1);
  const std::vector<std::ptrdiff_t> columns = sources(tile[2], 2);
  std::vector<std::ptrdiff_t> lines;
  for (const std::ptrdiff_t plane : sources(tile[0], 0)) {
    for (const std::ptrdiff_t row : rows)
      lines.push_back(plane < 0 || row < 0 ? -1
                                           : plane * static_cast<std::ptrdiff_t>(sharp[1]) + row);
  }
  const auto values = [&](std::size_t pixel, std::size_t length) {
    return Range{pixel * shape[3], (pixel + length) * shape[3]};
  };
  std::vector<Piece> found;
  for (std::size_t first = 0, end = 0; first < columns.size(); first = end) {
    for (end = first + 1;
         end < columns.size() && columns[first] >= 0 && columns[end] == columns[end - 1] + 1;)
      ++end;
    for (std::size_t i = 0; i < lines.size() && columns[first] >= 0; ++i) {
      if (lines[i] >= 0)
        found.push_back({values(lines[i] * sharp[2] + columns[first], end - first),
                         values(i * columns.size() + first, end - first)});
    }
  }
  return found;
}

}  // namespace psgd
