#include "deblur/tiling.hpp"

#include <algorithm>

namespace psgd {
namespace {

/// Enough values that a tile's noise is close to its expected norm, and little halo beside them.
std::size_t tiles_along(std::size_t size, std::size_t kernel) {
  return std::max<std::size_t>(1, size / std::max<std::size_t>(64, 2 * kernel));
}

}  // namespace

Tiling::Tiling(Shape image_shape, const Shape& kernel, Boundary boundary)
    : shape(std::move(image_shape)),
      kernel_(kernel),
      boundary_(boundary),
      down_(tiles_along(shape[0], kernel[0])),
      across_(tiles_along(shape[1], kernel[1])) {}

Tiling::Tile Tiling::tile(std::size_t id) const {
  const auto part = [](std::size_t size, std::size_t index, std::size_t parts) {
    return Range{size * index / parts, size * (index + 1) / parts};
  };
  return {part(shape[0], id / across_, down_), part(shape[1], id % across_, across_)};
}

std::vector<std::ptrdiff_t> Tiling::sources(Range range, std::size_t axis) const {
  const auto size = static_cast<std::ptrdiff_t>(shape[axis]);
  std::vector<std::ptrdiff_t> indices(range.size() + kernel_[axis] - 1);
  std::iota(indices.begin(), indices.end(),
            static_cast<std::ptrdiff_t>(range.begin) -
                static_cast<std::ptrdiff_t>((kernel_[axis] - 1) / 2));
  for (std::ptrdiff_t& index : indices) {
    if (index >= 0 && index < size) continue;
    const std::ptrdiff_t mirrored = index < 0 ? -1 - index : 2 * size - 1 - index;
    index = boundary_ == Boundary::zero      ? -1
            : boundary_ == Boundary::reflect ? mirrored
                                             : (index + size) % size;
  }
  return indices;
}

std::vector<Tiling::Piece> Tiling::pieces(Tile tile) const {
  const std::vector<std::ptrdiff_t> rows = sources(tile.rows, 0);
  const std::vector<std::ptrdiff_t> columns = sources(tile.columns, 1);
  const auto values = [&](std::size_t pixel, std::size_t length) {
    return Range{pixel * shape[2], (pixel + length) * shape[2]};
  };
  std::vector<Piece> found;
  for (std::size_t first = 0, end = 0; first < columns.size(); first = end) {
    for (end = first + 1;
         end < columns.size() && columns[first] >= 0 && columns[end] == columns[end - 1] + 1;)
      ++end;
    for (std::size_t i = 0; i < rows.size() && columns[first] >= 0; ++i) {
      if (rows[i] >= 0)
        found.push_back({values(rows[i] * shape[1] + columns[first], end - first),
                         values(i * columns.size() + first, end - first)});
    }
  }
  return found;
}

}  // namespace psgd
