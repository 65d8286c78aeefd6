#pragma once

#include "base/share.hpp"
#include "deblur/photons.hpp"
#include "deblur/tiling.hpp"
#include "problem/evaluator.hpp"

namespace psgd {

class DeblurShard final : public Shard {
 public:
  /// The data is zero until it is set. `own_kernel` is planes × rows × columns.
  DeblurShard(Description own, Tiling own_tiling, Array own_kernel, Share share);

  [[nodiscard]] std::size_t size() const override { return own_.size(); }
  [[nodiscard]] std::size_t id(std::size_t i) const override { return own_.begin + i; }
  [[nodiscard]] std::size_t values_in(std::size_t i) const override { return tiles[i].size(); }
  void data(std::size_t i, std::span<double> out) const override;
  void weights(std::size_t i, std::span<double> out) const override;
  void touched(std::span<const std::size_t> equations, std::vector<Range>& ranges) const override;
  [[nodiscard]] std::unique_ptr<Evaluator> evaluator() const override;

  [[nodiscard]] Tiling::Tile tile(std::size_t i) const { return tiling.tile(id(i)); }
  /// A tile's data, with its gaps filled from their neighbours.
  [[nodiscard]] Array filled(std::size_t i) const;

  /// Zeroes the values whose pixel is left out.
  void leave_out(std::size_t i, MutableView values) const;

  const Tiling tiling;
  const Array kernel;
  std::vector<Vector> tiles;         ///< not-a-number where a pixel is left out
  std::vector<std::size_t> gaps;     ///< how many such each tile has
  std::optional<PhotonNoise> noise;  ///< none if it is the same everywhere

 private:
  Range own_;
};

/// `image` is planes × rows × columns × channels.
void fill_image(Array& image);

/// The image blurred by the mirrored kernel, as a start for steps with no prior. From zeros the
/// tiles would leave seams, and from the data itself its noise would stay, both at frequencies that
/// no step can reach.
Vector smoothed(const Array& image, Array kernel);

}  // namespace psgd
