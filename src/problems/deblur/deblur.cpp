#include "deblur/deblur.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/convolution.hpp"
#include "numerics/gaps.hpp"

namespace psgd {
namespace {

/// The blur of single tiles, and its adjoint.
class Blur {
 public:
  Blur(const Tiling& tiling, const Array& kernel) : tiling_(tiling), kernel_(kernel) {}

  void apply(Tiling::Tile tile, View x, MutableView out) {
    Convolution& convolution = convolution_for(tile, x.precision);
    Vector patch(x.precision, convolution.patch_size());
    for (const Tiling::Piece& piece : tiling_.pieces(tile))
      copy(x[piece.in_image], patch[piece.in_patch]);
    convolution.apply(patch, out);
  }

  void add_adjoint(Tiling::Tile tile, View w, MutableView out) {
    const View patch = convolution_for(tile, out.precision).apply_adjoint(w);
    for (const Tiling::Piece& piece : tiling_.pieces(tile))
      add_scaled(1, patch[piece.in_patch], out[piece.in_image]);
  }

 private:
  Convolution& convolution_for(Tiling::Tile tile, Precision precision) {
    const auto key = std::pair(tile.rows.size(), tile.columns.size());
    return convolutions_
        .try_emplace(key, kernel_, key.first, key.second, tiling_.shape[2], precision)
        .first->second;
  }

  const Tiling& tiling_;
  const Array& kernel_;
  std::map<std::pair<std::size_t, std::size_t>, Convolution> convolutions_;
};

class DeblurEvaluator final : public Evaluator {
 public:
  explicit DeblurEvaluator(const DeblurShard& own)
      : Evaluator(own), own_(own), blur_(own.tiling, own.kernel) {}

  bool forward(std::size_t i, View x, std::span<double> out) override {
    blur_.apply(own_.tile(i), x, view_of(out));
    own_.leave_out(i, out);
    return true;
  }
  bool add_adjoint(std::size_t i, View /*x*/, std::span<const double> w, MutableView out) override {
    if (own_.gaps[i] > 0) {
      used_.assign(w.begin(), w.end());
      own_.leave_out(i, used_);
      w = used_;
    }
    blur_.add_adjoint(own_.tile(i), view_of(w), out);
    return true;
  }

 private:
  const DeblurShard& own_;
  Blur blur_;
  std::vector<double> used_;
};

}  // namespace

DeblurShard::DeblurShard(Description own, Tiling own_tiling, Array own_kernel, Share share)
    : Shard(std::move(own)),
      tiling(std::move(own_tiling)),
      kernel(std::move(own_kernel)),
      own_{share.run_begin(tiling.count()), share.run_end(tiling.count())} {
  for (std::size_t id = own_.begin; id < own_.end; ++id)
    tiles.emplace_back(description.precision, tiling.values_in(tiling.tile(id)));
  gaps.resize(tiles.size());
}

void DeblurShard::data(std::size_t i, std::span<double> out) const {
  copy(tiles[i], view_of(out));
  leave_out(i, out);
}

void DeblurShard::leave_out(std::size_t i, std::span<double> values) const {
  if (gaps[i] > 0) zero_at_gaps(tiles[i], values);
}

void DeblurShard::touched(std::span<const std::size_t> equations,
                          std::vector<Range>& ranges) const {
  for (const std::size_t i : equations) {
    for (const Tiling::Piece& piece : tiling.pieces(tile(i))) ranges.push_back(piece.in_image);
  }
}

std::unique_ptr<Evaluator> DeblurShard::evaluator() const {
  return std::make_unique<DeblurEvaluator>(*this);
}

Vector smoothed(View image, const Shape& shape, Array kernel) {
  std::ranges::reverse(kernel.values.as<double>());
  const Tiling tiling(shape, kernel.shape, Boundary::reflect);
  Blur smoothing(tiling, kernel);
  Vector x(image.precision, image.size);
  for (std::size_t id = 0; id < tiling.count(); ++id) {
    Vector values(x.precision(), tiling.values_in(tiling.tile(id)));
    smoothing.apply(tiling.tile(id), image, values);
    tiling.for_each_row(tiling.tile(id),
                        [&](Range in_image, Range in_tile) { copy(values[in_tile], x[in_image]); });
  }
  return x;
}

}  // namespace psgd
