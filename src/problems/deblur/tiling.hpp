#pragma once

#include <cstdint>
#include <vector>

#include "numerics/array.hpp"

namespace psgd {

enum class Boundary : std::uint8_t { reflect, periodic, zero };

/// An image of rows × columns × channels, cut into tiles of nearly one size, and the patch of the
/// sharp image from which each is blurred.
class Tiling {
 public:
  Tiling(Shape image_shape, const Shape& kernel, Boundary boundary);

  const Shape shape;

  struct Tile {
    Range rows;
    Range columns;
  };

  [[nodiscard]] std::size_t count() const { return down_ * across_; }
  [[nodiscard]] Tile tile(std::size_t id) const;
  [[nodiscard]] std::size_t values_in(Tile tile) const {
    return tile.rows.size() * tile.columns.size() * shape[2];
  }

  /// Calls `action(in the image, in the tile)` for each row of the tile.
  template <class Action>
  void for_each_row(Tile tile, Action&& action) const {
    const std::size_t width = tile.columns.size() * shape[2];
    for (std::size_t row = 0; row < tile.rows.size(); ++row) {
      const std::size_t first =
          ((tile.rows.begin + row) * shape[1] + tile.columns.begin) * shape[2];
      action(Range{first, first + width}, Range{row * width, (row + 1) * width});
    }
  }

  struct Piece {
    Range in_image;
    Range in_patch;
  };
  /// Where the patch's values come from; beyond a zero boundary they have no piece.
  [[nodiscard]] std::vector<Piece> pieces(Tile tile) const;

 private:
  /// Along one axis, the image's index for each index of the patch, or −1.
  [[nodiscard]] std::vector<std::ptrdiff_t> sources(Range range, std::size_t axis) const;

  Shape kernel_;
  Boundary boundary_;
  std::size_t down_;
  std::size_t across_;
};

}  // namespace psgd
