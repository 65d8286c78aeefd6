#pragma once

#include <cstdint>
#include <vector>

#include "numerics/array.hpp"

namespace psgd {

enum class Boundary : std::uint8_t { open, reflect, periodic, zero };

/// An image of planes × rows × columns × channels, cut into tiles of nearly one size, and the patch
/// of the sharp image from which each is blurred. Under a kernel of one plane each plane is a page
/// with tiles of its own; else a tile goes through all planes.
class Tiling {
 public:
  /// `kernel` is planes × rows × columns.
  Tiling(Shape image_shape, Shape kernel, Boundary boundary);

  const Shape shape;

  /// A range along each of the four axes.
  using Tile = Box;

  [[nodiscard]] std::size_t pages() const { return kernel_[0] == 1 ? shape[0] : 1; }
  /// Rows of tiles on a page.
  [[nodiscard]] std::size_t bands() const { return down_; }
  [[nodiscard]] std::size_t band_of(std::size_t id) const { return id / across_ % down_; }
  [[nodiscard]] std::size_t count() const { return pages() * down_ * across_; }
  [[nodiscard]] Tile tile(std::size_t id) const;

  /// Beyond an open boundary it goes on as far as the kernel reaches.
  [[nodiscard]] Shape sharp_shape() const;
  /// Where the image lies in that.
  [[nodiscard]] Box frame() const;

  /// Calls `action(in the array, in the tile)` for each row of a tile within an array of `whole`.
  template <class Action>
  static void for_each_row(const Shape& whole, const Tile& tile, Action&& action) {
    const std::size_t width = tile[2].size() * whole[3];
    std::size_t at = 0;
    for (std::size_t plane = tile[0].begin; plane < tile[0].end; ++plane) {
      for (std::size_t row = tile[1].begin; row < tile[1].end; ++row, at += width) {
        const std::size_t first = ((plane * whole[1] + row) * whole[2] + tile[2].begin) * whole[3];
        action(Range{first, first + width}, Range{at, at + width});
      }
    }
  }

  struct Piece {
    Range in_image;  ///< the sharp one
    Range in_patch;
  };
  /// Where the patch's values come from; beyond a zero boundary they have no piece.
  [[nodiscard]] std::vector<Piece> pieces(const Tile& tile) const;

 private:
  /// Along one axis, the sharp image's index for each index of the patch, or −1.
  [[nodiscard]] std::vector<std::ptrdiff_t> sources(Range range, std::size_t axis) const;

  Shape kernel_;
  Boundary boundary_;
  std::size_t down_;
  std::size_t across_;
};

}  // namespace psgd
