#include "deblur/draft.hpp"

#include <algorithm>
#include <cmath>

#include "deblur/noise_level.hpp"
#include "numerics/kernels.hpp"
#include "problem/preview.hpp"

namespace psgd {
namespace {

Array middle_plane(const Array& image) {
  const Shape shape(image.shape.begin() + 1, image.shape.end());
  const std::size_t first = image.shape[0] / 2 * element_count(shape);
  return {shape, Vector::copy_of(image.values[{first, first + element_count(shape)}])};
}

/// Rows of tiles from all over a large page. A twentieth of their values is held out, and the score
/// of 20,000 tells weights apart that differ by 0.1 dB.
std::function<bool(std::size_t)> sample_of(const Tiling& tiling) {
  constexpr double wanted = 4e5;
  const std::size_t bands = tiling.bands();
  const double in_band = claimed_count(tiling.shape) / static_cast<double>(tiling.pages() * bands);
  const auto strips = static_cast<std::size_t>(std::max(4.0, std::ceil(wanted / in_band)));
  if (2 * strips > bands) return nullptr;
  return [=](std::size_t id) {
    const std::size_t band = tiling.band_of(id);
    return band == (2 * (band * strips / bands) + 1) * bands / (2 * strips);
  };
}

}  // namespace

void DeblurDraft::set_data(std::size_t i, std::span<const double> y) {
  copy(view_of(y), shard.tiles[i]);
}

bool DeblurDraft::has_value(bool (*test)(double), Collective& collective) const {
  const bool is_found = std::ranges::any_of(shard.tiles, [&](const Vector& tile) {
    return tile.view().visit([&](auto values) { return std::ranges::any_of(values, test); });
  });
  return collective.max(is_found ? 1 : 0) > 0;
}

Array DeblurDraft::whole_image(Collective& collective) const {
  const Tiling& tiling = shard.tiling;
  Array image{tiling.shape,
              Vector(description.precision, collective.is_root ? element_count(tiling.shape) : 0)};
  for (std::size_t round = 0; round < ceil_div(tiling.count(), collective.share.count); ++round) {
    std::vector<double> own;
    if (round < shard.size()) {
      own = to_doubles(shard.tiles[round]);
      own.insert(own.begin(), static_cast<double>(shard.id(round)));
    }
    const std::vector<double> all = collective.gather(own);
    for (std::size_t at = 0; at < all.size() && collective.is_root;) {
      const Tiling::Tile place = tiling.tile(static_cast<std::size_t>(all[at++]));
      const View values = view_of(all)[{at, at + element_count(shape_of(place))}];
      Tiling::for_each_row(tiling.shape, place, [&](Range in_image, Range in_tile) {
        copy(values[in_tile], image.values[in_image]);
      });
      at += values.size;
    }
  }
  fill_image(image);
  return image;
}

void DeblurDraft::study_data(Collective& collective) {
  has_negative_ = has_value([](double value) { return value < 0; }, collective);
  if (!has_negative_) description.bounds.lower = 0;
  const auto image = std::make_shared<const Array>(whole_image(collective));
  if (!collective.is_root) return;
  problem.presenter = std::make_shared<DataPreview>(middle_plane(*image));
  problem.unchanged = [image, own = description] { return own.extended(image->values); };
  problem.start = [image, own = description, kernel = shard.kernel] {
    return own.extended(smoothed(*image, kernel));
  };
}

std::optional<Draft::Misfit> DeblurDraft::estimate_misfit(Collective& collective) {
  if (hardly_blurs(shard.kernel))
    problem.warnings.emplace_back(
        "the kernel hardly blurs, so texture may be taken for noise and smoothed away; give "
        "noise.sigma if you know it");
  return Misfit{noise_level(shard, collective)};
}

void DeblurDraft::weigh_counts(Collective& collective) {
  if (noise_model_ == NoiseModel::constant) return;
  const std::vector<NoiseReading> readings = noise_readings(shard, collective);
  const bool are_whole =
      !has_value([](double value) { return value - std::floor(value) > 0; }, collective);
  shard.noise = noise_model_ == NoiseModel::counts ? PhotonNoise::assume(readings)
                                                   : PhotonNoise::recognise(readings, are_whole);
  if (!shard.noise) return;
  std::array<double, 2> sum_and_count{};
  for (std::size_t i = 0; i < shard.size(); ++i) {
    std::vector<double> variances(shard.values_in(i));
    shard.noise->variances(shard.filled(i), variances);
    shard.leave_out(i, view_of(variances));
    sum_and_count[0] += std::reduce(variances.begin(), variances.end());
    sum_and_count[1] += used_values(i);
  }
  collective.reduce(sum_and_count);
  shard.noise->mean_variance = sum_and_count[0] / sum_and_count[1];
  problem.notes.push_back(
      fmt::format("the values are weighted as counts of photons, of which one is worth {:.3g}",
                  shard.noise->gain));
}

void DeblurDraft::prepare_for_penalty(Collective& collective) {
  weigh_counts(collective);
  problem.facts["noise_model"] = shard.noise ? "counts" : "constant";
  // The penalty removes the input's noise, also where the kernel passes nothing.
  if (problem.unchanged) problem.start = problem.unchanged;
  problem.structure = {.images = shard.tiling.pages(),
                       .is_linear = true,
                       .norms = {{.square = 1, .column_square = squared_norm(shard.kernel.values)}},
                       .is_blur = true,
                       .is_light = !has_negative_,
                       .counts_photons = shard.noise.has_value(),
                       .held_out_run = shard.tiling.shape[3],
                       .is_in_sample = sample_of(shard.tiling)};
}

}  // namespace psgd
