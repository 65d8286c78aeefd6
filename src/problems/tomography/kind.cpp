#include "tomography/kind.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "numerics/gaps.hpp"
#include "numerics/kernels.hpp"
#include "tomography/draft.hpp"
#include "tomography/scan.hpp"

namespace psgd {
namespace {

/// Of the image that `[simulate]` projects.
Shape simulated_shape(const TomographyOptions& options) {
  if (!options.truth) return Shape(2, options.phantom_size);
  const auto truth = open_array(*options.truth);
  const Shape& shape = truth->shape;
  if (shape.size() < 2 || shape.size() > 3 || element_count(shape) == 0 ||
      shape.back() != shape[shape.size() - 2]) {
    throw input_error("{}: has the shape {}, but must be a square image, or a stack of them",
                      truth->label, format_shape(shape));
  }
  return shape;
}

Geometry read_geometry(const TomographyOptions& options, const Scan* scan, std::size_t width) {
  Geometry geometry{.angles = read_angles(options, scan),
                    .detectors = options.detectors_or(width),
                    .detector_pixel = options.detector_pixel,
                    .size = options.size_or(width),
                    .pixel = options.pixel,
                    .source_to_origin = options.source_to_origin,
                    .source_to_detector = options.source_to_detector};
  if (scan != nullptr && geometry.detectors != width)
    throw options.error_at("problem.detectors",
                           fmt::format("the data has {}; remove this key", width));
  geometry.center = static_cast<double>(geometry.detectors - 1) / 2;
  if (const double corner = geometry.pixel * static_cast<double>(geometry.size) / std::sqrt(2.0);
      geometry.is_fan() && geometry.source_to_origin <= corner) {
    throw options.error_at(
        "problem.source_to_origin",
        fmt::format(
            "the source would pass through the image, whose corners are {:.4g} from the axis; "
            "give all lengths in one unit, or a smaller size or pixel",
            corner));
  }
  return geometry;
}

Range chosen_slices(const TomographyOptions& options, std::size_t slices) {
  const Range range{options.first_slice, options.end_slice.value_or(slices)};
  if (range.begin >= range.end || range.end > slices) {
    throw options.error_at(
        "problem.slices",
        fmt::format("the data has {0} slices, so this must be a part of {{ from = 0, to = {0} }}",
                    slices));
  }
  return range;
}

/// Returns how many values are left out.
double read_views(Scan& scan, std::size_t first_slice, Views& views) {
  if (views.places.empty()) return 0;
  const Range own{first_slice + views.places.front().slice,
                  first_slice + views.places.back().slice + 1};
  const Vector read = scan.read(own, views.values.precision());
  for (std::size_t i = 0; i < views.places.size(); ++i) {
    const Views::Place place = views.places[i];
    copy(read[views.extent(place.view * own.size() + first_slice + place.slice - own.begin)],
         views.values[views.extent(i)]);
  }
  if (scan.takes_logarithm) views.beam = scan.beam(own);
  return static_cast<double>(count_gaps(views.values));
}

/// Refuses data that may lack its logarithm, and finds the axis unless the job gives it.
std::optional<double> inspect(const TomographyOptions& options, const Scan& scan,
                              const Views& views, const Geometry& geometry,
                              Collective& collective) {
  Sinogram sum(views.views * views.detectors);
  for (const Sinogram& sinogram : views.sample(collective))
    add_scaled(1, view_of(filled(sinogram, views.detectors)), view_of(sum));
  if (scan.is_unlabelled && looks_like_transmission(sum, views.detectors)) {
    throw input_error(
        R"({}: its margins are bright, as before the logarithm, so it is ambiguous; give problem.flat, or set problem.values to "transmission" or "attenuation")",
        scan.data().label);
  }
  const double found = collective.max(
      collective.is_root && !options.center ? find_center(sum, geometry).value_or(-1) : -1);
  // Rounded, so that the last digits do not depend on the processor.
  return found < 0 ? std::nullopt : std::optional(std::round(1000 * found) / 1000);
}

void require_room(const Geometry& geometry, std::size_t slices, Precision precision, Share share) {
  const double sinogram = claimed_count({geometry.angles.size(), geometry.detectors});
  const double own_slices =
      std::ceil(static_cast<double>(slices) / static_cast<double>(share.count));
  const Shape volume{slices, geometry.size, geometry.size};
  require_memory(
      (3 * claimed_count(volume) + (2 * own_slices + 8) * sinogram) *
          static_cast<double>(bytes_of(precision)),
      fmt::format("a volume of {} from {} views", format_shape(volume), geometry.angles.size()));
}

std::unique_ptr<Draft> load(Choices& choices, Collective& collective) {
  const TomographyOptions options(choices);
  const auto scan = options.simulates ? nullptr : std::make_unique<Scan>(options);
  const Shape shape = scan ? scan->data().shape : simulated_shape(options);
  const bool is_stack = shape.size() == 3;
  const Range slices =
      scan ? chosen_slices(options, scan->slices) : Range{0, is_stack ? shape[0] : 1};
  Geometry geometry = read_geometry(options, scan.get(), shape.back());
  require_room(geometry, slices.size(), options.precision, collective.share);

  Views views(slices.size(), geometry.angles, geometry.detectors, collective.share,
              options.precision);
  const double left_out = collective.sum(scan ? read_views(*scan, slices.begin, views) : 0);
  if (left_out == claimed_count({views.slices, views.views, views.detectors})) {
    throw input_error(
        "{}: no value can be used, as all are zero, negative or not finite after dark and flat "
        "correction; check "
        "problem.dark, flat and values",
        scan->data().label);
  }
  const auto found = scan ? inspect(options, *scan, views, geometry, collective) : std::nullopt;
  const double center = geometry.center = options.center.value_or(found.value_or(geometry.center));
  auto draft = std::make_unique<TomographyDraft>(
      std::make_shared<TomographyShard>(std::move(geometry), std::move(views)), options);
  if (!is_stack) draft->description.shape.erase(draft->description.shape.begin());
  draft->is_from_counts = scan && scan->takes_logarithm;
  Problem& problem = draft->problem;
  problem.defaults = {.reason = "steps on single views reconstruct a scan in few passes",
                      .balanced = slices.size() > 1,
                      .writers = ceil_div(collective.share.count, slices.size()),
                      .epochs = 500,
                      .modest_misfit = 0.05,
                      .least_progress = 0.12,
                      .least_patience = 4};
  problem.facts = {{"center", center}, {"skipped.values", left_out}};
  problem.notes.push_back(fmt::format(
      "rotation centre {:.2f}, {}", center,
      options.center ? "as given"
      : found        ? "found from the data"
      : scan ? "the detector's middle: this data cannot tell, so set problem.center if you know it"
             : "the detector's middle"));
  if (scan && scan->is_exchange && !scan->own_angles && !options.angles.is_given) {
    problem.notes.push_back(fmt::format(
        "the file has no theta, so the views are spread from 0 to 180 degrees, {} the end",
        half_turn(scan->views).has_endpoint ? "with" : "without"));
  }
  if (left_out > 0)
    problem.notes.push_back(fmt::format(
        "{:.0f} values are left out: zero, negative, not finite or from dead pixels", left_out));
  return draft;
}

std::vector<InputPart> parts_read(const Job& job, const std::string& key) {
  if (job.given("simulate") ||
      (key != "problem.data" && key != "problem.dark" && key != "problem.flat"))
    return {};
  Choices choices(job);
  const TomographyOptions options(choices);
  const Scan scan(options);
  const Range slices = chosen_slices(options, scan.slices);
  if (slices.size() == scan.slices && !scan.is_exchange)
    return {};  // a whole file needs no decoding
  return scan.parts_of(key, slices);
}

}  // namespace

Kind tomography_kind() {
  return {.name = "tomography",
          .options = tomography_options(),
          .defaults = "single precision, total variation, estimated noise and `lower = 0`.",
          .estimates_noise = true,
          .usual_prior = "tv",
          .load = load,
          .figures = {.key_figures = {{"rotation centre", "center"},
                                      {"values left out", "skipped.values",
                                       KeyFigure::Style::count_if_any}}},
          .parts_read = parts_read};
}

}  // namespace psgd
