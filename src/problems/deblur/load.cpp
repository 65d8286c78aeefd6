#include <algorithm>
#include <cmath>

#include "arrays/array_source.hpp"
#include "base/text.hpp"
#include "deblur/deblur.hpp"
#include "numerics/convolution.hpp"
#include "problem/common_options.hpp"

namespace psgd {
namespace {

Array read_kernel(const Job& job, const Shape& image) {
  job.require("problem.psf", "the file of the kernel, or to { gaussian = WIDTH }");
  const auto require_fit = [&](double rows, double columns) {
    if (rows <= static_cast<double>(image[0]) && columns <= static_cast<double>(image[1])) return;
    throw job.error_at(
        "problem.psf",
        fmt::format(
            "the kernel of {:.0f} x {:.0f} is larger than the image of {} x {}; use a smaller one",
            rows, columns, image[0], image[1]));
  };
  if (const auto width = job.number("problem.psf.gaussian")) {
    constexpr double reach = 4;
    const double size = 2 * std::round(reach * *width) + 1;
    require_fit(size, size);
    return outer_product(gaussian_taps(*width, reach), gaussian_taps(*width, reach));
  }
  const auto file = open_array(job.required_source("problem.psf", "the file of the kernel"));
  Shape shape = file->shape;
  if (shape.size() < 2) shape.insert(shape.begin(), 2 - shape.size(), 1);
  if (shape.size() > 2)
    throw input_error("{}: has the shape {}, but a kernel is one grey image", file->label,
                      format_shape(shape));
  require_fit(static_cast<double>(shape[0]), static_cast<double>(shape[1]));
  Array kernel{shape, file->read_finite(Precision::f64)};
  const std::span<const double> weights = kernel.values.as<double>();
  const double sum = std::reduce(weights.begin(), weights.end());
  if (std::abs(sum) <= 1e-9 * std::sqrt(squared_norm(kernel.values)))
    throw input_error("{}: the kernel is zero, or sums to zero; a blur sums to a positive number",
                      file->label);
  scale(kernel.values, 1 / sum);
  return kernel;
}

/// Reads a row of tiles at a time.
void read_tiles(ArraySource& image, bool planes_first, const Tiling& tiling, Problem& problem) {
  Range rows;
  std::vector<double> band;
  std::vector<double> values;
  for (std::size_t i = 0; i < problem.size(); ++i) {
    const Tiling::Tile tile = tiling.tile(problem.id(i));
    if (std::exchange(rows, tile.rows) != tile.rows) {
      Box box = whole_box(image.shape);
      box[planes_first ? 1 : 0] = rows;
      const Vector read = image.read(box, Precision::f64);
      band.resize(read.size());
      planes_first
          ? reverse_axes(read, {tiling.shape[2], read.size() / tiling.shape[2]}, view_of(band))
          : copy(read, view_of(band));
      if (const auto bad =
              std::ranges::find_if(band, [](double value) { return !std::isfinite(value); });
          bad != band.end()) {
        const std::size_t pixel = (bad - band.begin()) / tiling.shape[2];
        throw input_error("{}: the pixel at row {}, column {} (from 0) is not finite; correct it",
                          image.label, rows.begin + pixel / tiling.shape[1],
                          pixel % tiling.shape[1]);
      }
    }
    values.resize(tiling.values_in(tile));
    tiling.for_each_row({{0, rows.size()}, tile.columns}, [&](Range in_band, Range in_tile) {
      copy(view_of(band)[in_band], view_of(values)[in_tile]);
    });
    problem.set_data(i, values);
  }
}

}  // namespace

std::unique_ptr<Problem> load_deblur(Job& job, Collective& collective) {
  const Precision precision = chosen_precision(job, Precision::f32);
  const bool is_simulated = simulates(job, "problem.image");
  const auto source = is_simulated ? job.source("problem.truth")
                                   : job.required_source("problem.image", "the blurred image");
  const auto image = source ? open_array(*source) : nullptr;
  Shape shape = image ? image->shape : Shape{256, 256};
  // A TIFF may store its colours one after another.
  const bool planes_first = !is_simulated && shape.size() == 3 && shape[0] <= 4 && shape[2] > 4;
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
  const Array kernel = read_kernel(job, shape);
  const std::string name = *job.text("problem.boundary");
  const Boundary boundary = name == "reflect"    ? Boundary::reflect
                            : name == "periodic" ? Boundary::periodic
                                                 : Boundary::zero;
  const Tiling tiling({shape[0], shape[1], shape.size() == 3 ? shape[2] : 1}, kernel.shape,
                      boundary);

  auto problem = make_deblur(tiling.shape, kernel, boundary, precision, collective.share);
  if (!is_simulated) read_tiles(*image, planes_first, tiling, *problem);
  Description& description = problem->description;
  description.shape = shape;
  description.has_channels = shape.size() == 3;
  // The cap keeps a noise level that is a little too low from blowing up the last steps.
  description.defaults = {
      .max_step = 4,
      .local_steps = std::clamp<std::size_t>(tiling.count() / collective.share.count / 4, 1, 16),
      .balanced = true,
      .writers = std::min<std::size_t>(2, collective.share.count),
      .epochs = 2000,
      .least_progress = 0.005,
      .least_patience = 10};
  return problem;
}

}  // namespace psgd
