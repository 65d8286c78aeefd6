#include "deblur/deblur.hpp"

#include <algorithm>

#include "numerics/fourier_convolution.hpp"
#include "numerics/gaps.hpp"

namespace psgd {
namespace {

/// The blur of single tiles, and its adjoint.
class Blur {
 public:
  Blur(const Tiling& tiling, const Array& kernel, Precision precision)
      : tiling_(tiling), kernel_(kernel), precision_(precision) {}

  /// Of the tile that the other two then work on.
  void choose(std::size_t id) {
    if (std::exchange(id_, id) == id) return;
    const Tiling::Tile tile = tiling_.tile(id);
    pieces_ = tiling_.pieces(tile);
    auto& found = convolutions_[shape_of(tile)];
    if (!found) found = convolution_for(shape_of(tile));
    convolution_ = found.get();
    if (patch_.size() != found->patch_size())
      patch_ = Vector::uninitialized(precision_, found->patch_size());
    std::size_t covered = 0;
    for (const Tiling::Piece& piece : pieces_) covered += piece.in_patch.size();
    if (covered < patch_.size()) fill(patch_, 0);
  }

  void apply(View x, MutableView out) {
    for (const Tiling::Piece& piece : pieces_) copy(x[piece.in_image], patch_[piece.in_patch]);
    convolution_->apply(patch_, out);
  }

  void add_adjoint(View w, MutableView out) {
    const View patch = convolution_->apply_adjoint(w);
    for (const Tiling::Piece& piece : pieces_)
      add_scaled(1, patch[piece.in_patch], out[piece.in_image]);
  }

 private:
  [[nodiscard]] std::unique_ptr<PatchConvolution> convolution_for(const Shape& tile) const {
    // Measured on tiles of 64²: the transforms cost about as much as so many products a value.
    constexpr std::size_t most_taps = 90;
    if (kernel_.shape[0] == 1) {
      auto direct =
          std::make_unique<Convolution>(Array{{kernel_.shape[1], kernel_.shape[2]}, kernel_.values},
                                        tile[1], tile[2], tile[3], precision_);
      if (direct->taps() <= most_taps) return direct;
    }
    return std::make_unique<FourierConvolution>(kernel_, tile, precision_);
  }

  const Tiling& tiling_;
  const Array& kernel_;
  Precision precision_;
  std::map<Shape, std::unique_ptr<PatchConvolution>> convolutions_;
  std::optional<std::size_t> id_;
  std::vector<Tiling::Piece> pieces_;
  PatchConvolution* convolution_ = nullptr;
  Vector patch_;
};

class DeblurEvaluator final : public Evaluator {
 public:
  explicit DeblurEvaluator(const DeblurShard& own)
      : Evaluator(own), own_(own), blur_(own.tiling, own.kernel, own.description.precision) {}

  bool forward(std::size_t i, View x, std::span<double> out) override {
    blur_.choose(own_.id(i));
    blur_.apply(x, view_of(out));
    own_.leave_out(i, view_of(out));
    return true;
  }

  bool add_adjoint(std::size_t i, View /*x*/, std::span<const double> w, MutableView out) override {
    copy(view_of(w), values_for(i));
    pull_back(i, out);
    return true;
  }

  std::size_t add_responses(std::span<const std::size_t> equations, View x, const Response& respond,
                            MutableView out) override {
    for (const std::size_t i : equations) {
      blur_.choose(own_.id(i));
      blur_.apply(x, values_for(i));
      own_.leave_out(i, values_);
      respond(i, values_);
      pull_back(i, out);
    }
    return 0;
  }

 private:
  MutableView values_for(std::size_t i) {
    if (values_.size() != own_.values_in(i))
      values_ = Vector::uninitialized(own_.description.precision, own_.values_in(i));
    return values_;
  }

  void pull_back(std::size_t i, MutableView out) {
    own_.leave_out(i, values_);
    blur_.choose(own_.id(i));
    blur_.add_adjoint(values_, out);
  }

  const DeblurShard& own_;
  Blur blur_;
  Vector values_;
};

}  // namespace

DeblurShard::DeblurShard(Description own, Tiling own_tiling, Array own_kernel, Share share)
    : Shard(std::move(own)),
      tiling(std::move(own_tiling)),
      kernel(std::move(own_kernel)),
      own_{share.run_begin(tiling.count()), share.run_end(tiling.count())} {
  for (std::size_t id = own_.begin; id < own_.end; ++id)
    tiles.emplace_back(description.precision, element_count(shape_of(tiling.tile(id))));
  gaps.resize(tiles.size());
}

void DeblurShard::data(std::size_t i, std::span<double> out) const {
  copy(tiles[i], view_of(out));
  leave_out(i, view_of(out));
}

Array DeblurShard::filled(std::size_t i) const {
  Array own{shape_of(tile(i)), converted(tiles[i], Precision::f64)};
  if (gaps[i] > 0) fill_image(own);
  return own;
}

void DeblurShard::weights(std::size_t i, std::span<double> out) const {
  if (noise) {
    noise->variances(filled(i), out);
    for (double& value : out) value = noise->mean_variance / value;
  } else {
    std::ranges::fill(out, 1);
  }
  leave_out(i, view_of(out));
}

void DeblurShard::leave_out(std::size_t i, MutableView values) const {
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

void fill_image(Array& image) {
  for (const std::size_t axis : {2, 1, 0, 3}) {
    if (count_gaps(image.values) > 0) fill_gaps(image.values, image.shape, axis);
  }
}

Vector smoothed(const Array& image, Array kernel) {
  std::ranges::reverse(kernel.values.as<double>());
  const Tiling tiling(image.shape, kernel.shape, Boundary::reflect);
  Vector x(image.values.precision(), image.values.size());
  Blur smoothing(tiling, kernel, x.precision());
  for (std::size_t id = 0; id < tiling.count(); ++id) {
    Vector values(x.precision(), element_count(shape_of(tiling.tile(id))));
    smoothing.choose(id);
    smoothing.apply(image.values, values);
    Tiling::for_each_row(image.shape, tiling.tile(id), [&](Range in_image, Range in_tile) {
      copy(values[in_tile], x[in_image]);
    });
  }
  return x;
}

}  // namespace psgd
