#include "deblur/deblur.hpp"

#include <algorithm>
#include <cmath>

#include "deblur/noise_level.hpp"
#include "numerics/convolution.hpp"

namespace psgd {
namespace {

/// The blur of single tiles, and its adjoint.
class Blur {
 public:
  Blur(const Shape& shape, Array own_kernel, Boundary boundary)
      : kernel(std::move(own_kernel)), tiling(shape, kernel.shape, boundary) {}

  const Array kernel;
  const Tiling tiling;

  void apply(Tiling::Tile tile, View x, MutableView out) {
    Convolution& convolution = convolution_for(tile, x.precision);
    Vector patch(x.precision, convolution.patch_size());
    for (const Tiling::Piece& piece : tiling.pieces(tile))
      copy(x[piece.in_image], patch[piece.in_patch]);
    convolution.apply(patch, out);
  }

  void add_adjoint(Tiling::Tile tile, View w, MutableView out) {
    const View patch = convolution_for(tile, out.precision).apply_adjoint(w);
    for (const Tiling::Piece& piece : tiling.pieces(tile))
      add_scaled(1, patch[piece.in_patch], out[piece.in_image]);
  }

 private:
  Convolution& convolution_for(Tiling::Tile tile, Precision precision) {
    const auto key = std::pair(tile.rows.size(), tile.columns.size());
    return convolutions_.try_emplace(key, kernel, key.first, key.second, tiling.shape[2], precision)
        .first->second;
  }

  std::map<std::pair<std::size_t, std::size_t>, Convolution> convolutions_;
};

class Deblur final : public Problem {
 public:
  Deblur(const Shape& shape, Array kernel, Boundary boundary, Precision precision, Share share)
      : blur_(shape, std::move(kernel), boundary),
        tiling_(blur_.tiling),
        own_{share.run_begin(tiling_.count()), share.run_end(tiling_.count())} {
    description = {.equations = tiling_.count(), .precision = precision, .has_channels = true};
    description.set_shape(shape);
    description.block_size = 16;
    for (std::size_t i = 0; i < own_.size(); ++i)
      data_.emplace_back(precision, tiling_.values_in(tile(i)));
    start = [this] { return smoothed_data(); };
  }

  [[nodiscard]] std::size_t size() const override { return own_.size(); }
  [[nodiscard]] std::size_t id(std::size_t i) const override { return own_.begin + i; }
  [[nodiscard]] std::size_t values_in(std::size_t i) const override { return data_[i].size(); }
  void data(std::size_t i, std::span<double> out) const override { copy(data_[i], view_of(out)); }
  void set_data(std::size_t i, std::span<const double> y) override { copy(view_of(y), data_[i]); }

  bool forward(std::size_t i, View x, std::span<double> out) override {
    blur_.apply(tile(i), x, view_of(out));
    return true;
  }
  bool add_adjoint(std::size_t i, View /*x*/, std::span<const double> w, MutableView out) override {
    blur_.add_adjoint(tile(i), view_of(w), out);
    return true;
  }
  void touched(std::span<const std::size_t> equations, std::vector<Range>& ranges) const override {
    for (const std::size_t i : equations) {
      for (const Tiling::Piece& piece : tiling_.pieces(tile(i))) ranges.push_back(piece.in_image);
    }
  }

  /// The leader needs the whole image, for the start and for the report.
  void study_data(Collective& collective) override {
    image_ = Vector(description.precision, description.unknowns);
    for (std::size_t round = 0; round < ceil_div(tiling_.count(), collective.share.count);
         ++round) {
      std::vector<double> own;
      if (round < size()) own = to_doubles(data_[round]);
      if (round < size()) own.insert(own.begin(), static_cast<double>(id(round)));
      const std::vector<double> all = collective.gather(own);
      for (std::size_t at = 0; at < all.size() && collective.is_root;) {
        const Tiling::Tile place = tiling_.tile(static_cast<std::size_t>(all[at++]));
        const View values = view_of(all)[{at, at + tiling_.values_in(place)}];
        tiling_.for_each_row(
            place, [&](Range in_image, Range in_tile) { copy(values[in_tile], image_[in_image]); });
        at += values.size;
      }
    }
  }

  std::optional<Misfit> estimate_misfit(Collective& collective) override {
    NoiseMeter meter(blur_.kernel);
    for (std::size_t i = 0; i < size(); ++i)
      meter.add(to_doubles(data_[i]),
                {tile(i).rows.size(), tile(i).columns.size(), tiling_.shape[2]});
    const double power = collective.sum(meter.power);
    return Misfit{std::sqrt(power / std::max(1.0, collective.sum(meter.count)))};
  }

  Attachments attachments(View /*x*/, const Measurement& /*total*/) override {
    return {.arrays = {{"preview/data", {tiling_.shape, image_}}}};
  }

 private:
  [[nodiscard]] Tiling::Tile tile(std::size_t i) const { return tiling_.tile(id(i)); }

  /// The data blurred by the mirrored kernel. From zeros the tiles would leave seams, and from the
  /// data itself its noise would stay, both at frequencies that no step can reach.
  [[nodiscard]] Vector smoothed_data() const {
    Array mirrored = blur_.kernel;
    std::ranges::reverse(mirrored.values.as<double>());
    Blur smoothing(tiling_.shape, mirrored, Boundary::reflect);
    Vector x(description.precision, description.unknowns);
    for (std::size_t id = 0; id < tiling_.count() && !image_.empty(); ++id) {
      Vector values(x.precision(), tiling_.values_in(tiling_.tile(id)));
      smoothing.apply(tiling_.tile(id), image_, values);
      tiling_.for_each_row(tiling_.tile(id), [&](Range in_image, Range in_tile) {
        copy(values[in_tile], x[in_image]);
      });
    }
    return x;
  }

  Blur blur_;
  const Tiling& tiling_;
  Range own_;
  std::vector<Vector> data_;
  Vector image_;  ///< zeros, which cost no memory, on all but the leader
};

}  // namespace

std::unique_ptr<Problem> make_deblur(const Shape& shape, Array kernel, Boundary boundary,
                                     Precision precision, Share share) {
  return std::make_unique<Deblur>(shape, std::move(kernel), boundary, precision, share);
}

}  // namespace psgd
