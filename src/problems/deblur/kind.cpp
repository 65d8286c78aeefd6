#include "deblur/kind.hpp"

#include <algorithm>
#include <cmath>

#include "arrays/array_source.hpp"
#include "base/text.hpp"
#include "deblur/draft.hpp"
#include "deblur/hot_pixels.hpp"
#include "deblur/kernel.hpp"
#include "numerics/gaps.hpp"

namespace psgd {
namespace {

/// What the axes of an image file mean.
struct Axes {
  enum class Third : std::uint8_t { none, channels, colour_planes, planes } third = Third::none;
  Shape shape;  ///< planes × rows × columns × channels

  /// Leaves out those of the four that the user's image does not have.
  template <class List>
  [[nodiscard]] List of_result(const List& four) const {
    const bool has_channels = third == Third::channels || third == Third::colour_planes;
    return {four.begin() + (third == Third::planes ? 0 : 1), four.end() - (has_channels ? 0 : 1)};
  }
};

Axes axes_of(const ArraySource& image, bool is_kernel_deep, bool may_have_colour_planes) {
  using enum Axes::Third;
  const Shape& shape = image.shape;
  if (shape.size() < 2 || shape.size() > 3 || element_count(shape) == 0) {
    throw input_error(
        "{}: has the shape {}, but an image is rows x columns, rows x columns x channels, or a "
        "grey "
        "stack of planes x rows x columns",
        image.label, format_shape(shape));
  }
  if (shape.size() == 2) return {none, {1, shape[0], shape[1], 1}};
  const Axes stack{planes, {shape[0], shape[1], shape[2], 1}};
  if (is_kernel_deep && shape[2] > 4) return stack;
  // A TIFF may store its colours one after another.
  if (may_have_colour_planes && shape[0] <= 4 && shape[2] > 4)
    return {colour_planes, {1, shape[1], shape[2], shape[0]}};
  return shape[2] > 16 ? stack : Axes{channels, {1, shape[0], shape[1], shape[2]}};
}

/// A row of tiles, as planes × rows × columns × channels.
Vector read_band(ArraySource& image, const Axes& axes, const Tiling::Tile& tile) {
  using enum Axes::Third;
  Box box = whole_box(image.shape);
  if (axes.third == planes) box[0] = tile[0];
  box[axes.third == planes || axes.third == colour_planes ? 1 : 0] = tile[1];
  Vector band = image.read(box, Precision::f64);
  if (axes.third == colour_planes)
    reverse_axes(Vector(band), {axes.shape[3], band.size() / axes.shape[3]}, band);
  const std::span<const double> values = band.as<double>();
  const auto bad = std::ranges::find_if(values, [](double value) { return std::isinf(value); });
  if (bad == values.end()) return band;
  const std::size_t pixel = (bad - values.begin()) / axes.shape[3];
  const std::size_t line = pixel / axes.shape[2];
  throw input_error(
      "{}: the pixel at {}row {}, column {} (from 0) is infinite; correct it, or make it "
      "not-a-number to leave it out",
      image.label,
      axes.third == planes ? fmt::format("plane {}, ", tile[0].begin + line / tile[1].size()) : "",
      tile[1].begin + line % tile[1].size(), pixel % axes.shape[2]);
}

void read_tiles(ArraySource& image, const Axes& axes, DeblurShard& shard) {
  Vector band;
  for (std::size_t i = 0; i < shard.size(); ++i) {
    const Tiling::Tile tile = shard.tile(i);
    if (i == 0 || tile[2].begin == 0) band = read_band(image, axes, tile);
    Tiling::for_each_row(
        {tile[0].size(), tile[1].size(), axes.shape[2], axes.shape[3]},
        {{0, tile[0].size()}, {0, tile[1].size()}, tile[2]},
        [&](Range in_band, Range in_tile) { copy(band[in_band], shard.tiles[i][in_tile]); });
    shard.gaps[i] = count_gaps(shard.tiles[i]);
  }
}

Description describe(const Tiling& tiling, const Axes& axes, Precision precision) {
  Description description{.equations = tiling.count(), .precision = precision};
  description.set_shape(axes.of_result(tiling.sharp_shape()));
  description.has_channels = description.shape.size() == 3 && axes.third != Axes::Third::planes;
  description.block_size = 16;
  if (tiling.sharp_shape() != tiling.shape)
    description.frame = {description.shape, axes.of_result(tiling.frame())};
  return description;
}

std::unique_ptr<Draft> load(Choices& choices, Collective& collective) {
  const DeblurOptions options(choices);
  const auto source = options.simulates ? options.truth : options.image;
  const auto image = source ? open_array(*source) : nullptr;
  const auto kernel_file = options.psf ? open_array(*options.psf) : nullptr;
  const bool is_deep = kernel_file && kernel_file->shape.size() == 3 && kernel_file->shape[0] > 1;
  const Axes axes =
      image ? axes_of(*image, is_deep, !options.simulates) : Axes{.shape = {1, 256, 256, 1}};
  const auto require_room = [&](const Shape& shape) {
    require_memory(5 * claimed_count(shape) * static_cast<double>(bytes_of(options.precision)),
                   "an image of " + format_shape(axes.of_result(axes.shape)));
  };
  require_room(axes.shape);
  std::vector<std::string> notes;
  const Array kernel = read_kernel(options, kernel_file.get(), axes.shape, notes);
  const Tiling tiling(axes.shape, kernel.shape, options.boundary);
  require_room(tiling.sharp_shape());
  if (tiling.pages() > 1)
    notes.push_back(fmt::format(
        "the kernel has one plane, so each of the {} pages is deblurred alone", tiling.pages()));

  auto draft = std::make_unique<DeblurDraft>(
      std::make_shared<DeblurShard>(describe(tiling, axes, options.precision), tiling, kernel,
                                    collective.share),
      options.noise_model);
  if (!options.simulates) read_tiles(*image, axes, draft->shard);
  const std::vector<std::size_t>& gaps = draft->shard.gaps;
  const double left_out =
      collective.sum(static_cast<double>(std::reduce(gaps.begin(), gaps.end())));
  if (left_out == claimed_count(axes.shape))
    throw input_error("{}: no pixel is a number", image->label);
  if (left_out > 0)
    notes.push_back(fmt::format("{:.0f} values are not a number, and are left out", left_out));
  const double hot = collective.sum(static_cast<double>(leave_out_hot_pixels(draft->shard)));
  if (hot > 0)
    notes.push_back(fmt::format(
        "{:.0f} lone pixels stand out more than the blur allows, and are left out", hot));
  draft->problem.facts["skipped.values"] = left_out + hot;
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
  return {
      .name = "deblur",
      .options = deblur_options(),
      .defaults =
          "single precision, total variation, estimated noise, and `lower = 0` if the image has "
          "no negative value.",
      .estimates_noise = true,
      .usual_prior = "tv",
      .load = load,
      .figures = {.data_is_like_solution = true}};
}

}  // namespace psgd
