#include "deblur/kind.hpp"

#include <algorithm>
#include <cmath>

#include "arrays/array_source.hpp"
#include "base/text.hpp"
#include "deblur/deblur.hpp"
#include "deblur/kernel.hpp"
#include "deblur/noise_level.hpp"
#include "deblur/options.hpp"
#include "numerics/gaps.hpp"
#include "problem/preview.hpp"

namespace psgd {
namespace {

/// `shape` is rows × columns × channels.
void fill_image(MutableView image, const Shape& shape) {
  for (const std::size_t axis : {1, 0, 2}) {
    if (count_gaps(image) > 0) fill_gaps(image, shape, axis);
  }
}

class DeblurDraft final : public DraftOf<DeblurShard> {
 public:
  using DraftOf::DraftOf;

  double left_out = 0;  ///< values, in all shards

  void set_data(std::size_t i, std::span<const double> y) override {
    copy(view_of(y), shard.tiles[i]);
  }

  void study_data(Collective& collective) override {
    const auto preview = std::make_shared<DataPreview>(whole_image(collective));
    problem.presenter = preview;
    if (!collective.is_root) return;
    problem.start = [preview, kernel = shard.kernel] {
      return smoothed(preview->data.values, preview->data.shape, kernel);
    };
  }

  std::optional<Misfit> estimate_misfit(Collective& collective) override {
    // Filled gaps distort the spectrum, so only tiles with no more than the average share count.
    const double share = left_out / static_cast<double>(description.unknowns);
    NoiseMeter meter(shard.kernel);
    for (std::size_t i = 0; i < shard.size(); ++i) {
      const Tiling::Tile tile = shard.tile(i);
      const Shape shape{tile.rows.size(), tile.columns.size(), shard.tiling.shape[2]};
      if (static_cast<double>(shard.gaps[i]) >
          1.001 * share * static_cast<double>(shard.values_in(i)))
        continue;
      std::vector<double> values = to_doubles(shard.tiles[i]);
      fill_image(view_of(values), shape);
      meter.add(values, shape);
    }
    const double power = collective.sum(meter.power);
    return Misfit{std::sqrt(power / std::max(1.0, collective.sum(meter.count)))};
  }

  [[nodiscard]] double used_values(std::size_t i) const override {
    return static_cast<double>(shard.values_in(i) - shard.gaps[i]);
  }

 private:
  /// Only the root gets it, for the start and for the report.
  Array whole_image(Collective& collective) const {
    const Tiling& tiling = shard.tiling;
    Vector image(description.precision, collective.is_root ? description.unknowns : 0);
    for (std::size_t round = 0; round < ceil_div(tiling.count(), collective.share.count); ++round) {
      std::vector<double> own;
      if (round < shard.size()) {
        own = to_doubles(shard.tiles[round]);
        own.insert(own.begin(), static_cast<double>(shard.id(round)));
      }
      const std::vector<double> all = collective.gather(own);
      for (std::size_t at = 0; at < all.size() && collective.is_root;) {
        const Tiling::Tile place = tiling.tile(static_cast<std::size_t>(all[at++]));
        const View values = view_of(all)[{at, at + tiling.values_in(place)}];
        tiling.for_each_row(
            place, [&](Range in_image, Range in_tile) { copy(values[in_tile], image[in_image]); });
        at += values.size;
      }
    }
    fill_image(image, tiling.shape);
    return {tiling.shape, std::move(image)};
  }
};

/// Reads a row of tiles at a time.
void read_tiles(ArraySource& image, bool planes_first, DeblurShard& shard) {
  const Tiling& tiling = shard.tiling;
  Range rows;
  std::vector<double> band;
  for (std::size_t i = 0; i < shard.size(); ++i) {
    const Tiling::Tile tile = shard.tile(i);
    if (std::exchange(rows, tile.rows) != tile.rows) {
      Box box = whole_box(image.shape);
      box[planes_first ? 1 : 0] = rows;
      const Vector read = image.read(box, Precision::f64);
      band.resize(read.size());
      planes_first
          ? reverse_axes(read, {tiling.shape[2], read.size() / tiling.shape[2]}, view_of(band))
          : copy(read, view_of(band));
      if (const auto bad =
              std::ranges::find_if(band, [](double value) { return std::isinf(value); });
          bad != band.end()) {
        const std::size_t pixel = (bad - band.begin()) / tiling.shape[2];
        throw input_error(
            "{}: the pixel at row {}, column {} (from 0) is infinite; correct it, or make it "
            "not-a-number to leave it out",
            image.label, rows.begin + pixel / tiling.shape[1], pixel % tiling.shape[1]);
      }
    }

    tiling.for_each_row({{0, rows.size()}, tile.columns}, [&](Range in_band, Range in_tile) {
      copy(view_of(band)[in_band], shard.tiles[i][in_tile]);
    });
    shard.gaps[i] = count_gaps(shard.tiles[i]);
  }
}

std::unique_ptr<Draft> load(Choices& choices, Collective& collective) {
  const DeblurOptions options(choices);
  const Precision precision = options.precision;
  const auto source = options.simulates ? options.truth : options.image;
  const auto image = source ? open_array(*source) : nullptr;
  Shape shape = image ? image->shape : Shape{256, 256};
  // A TIFF may store its colours one after another.
  const bool planes_first =
      !options.simulates && shape.size() == 3 && shape[0] <= 4 && shape[2] > 4;
  if (planes_first) shape = {shape[1], shape[2], shape[0]};
  if (shape.size() < 2 || shape.size() > 3 || element_count(shape) == 0 ||
      (shape.size() == 3 && shape[2] > 16)) {
    throw input_error(
        "{}: has the shape {}, but an image is rows x columns, with up to 16 channels as a third "
        "axis",
        image->label, format_shape(shape));
  }
  require_memory(5 * claimed_count(shape) * static_cast<double>(bytes_of(precision)),
                 "an image of " + format_shape(shape));
  std::vector<std::string> notes;
  const Array kernel = read_kernel(options, shape, notes);
  const Tiling tiling({shape[0], shape[1], shape.size() == 3 ? shape[2] : 1}, kernel.shape,
                      options.boundary);

  Description description{
      .equations = tiling.count(), .precision = precision, .has_channels = shape.size() == 3};
  description.set_shape(shape);
  description.block_size = 16;
  auto draft = std::make_unique<DeblurDraft>(
      std::make_shared<DeblurShard>(description, tiling, kernel, collective.share));
  if (!options.simulates) read_tiles(*image, planes_first, draft->shard);
  const std::vector<std::size_t>& gaps = draft->shard.gaps;
  const double left_out = draft->left_out =
      collective.sum(static_cast<double>(std::reduce(gaps.begin(), gaps.end())));
  if (left_out == claimed_count(shape)) throw input_error("{}: no pixel is a number", image->label);
  if (left_out > 0)
    notes.push_back(fmt::format("{:.0f} values are not a number, and are left out", left_out));
  draft->problem.facts["skipped.values"] = left_out;
  draft->problem.notes = notes;
  // The cap keeps a noise level that is a little too low from blowing up the last steps.
  draft->problem.defaults = {
      .reason = "steps on single tiles sharpen an image in few passes",
      .max_step = 4,
      .local_steps = std::clamp<std::size_t>(tiling.count() / collective.share.count / 4, 1, 16),
      .balanced = true,
      .writers = std::min<std::size_t>(2, collective.share.count),
      .epochs = 2000,
      .modest_misfit = 0.05,
      .least_progress = 0.005,
      .least_patience = 10};
  return draft;
}

}  // namespace

Kind deblur_kind() {
  return {.name = "deblur",
          .options = deblur_options(),
          .defaults =
              "single precision, the smoothed image as the start, estimated noise, and a cap on "
              "the step.",
          .estimates_noise = true,
          .load = load,
          .figures = {.data_is_like_solution = true}};
}

}  // namespace psgd
