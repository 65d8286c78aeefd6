#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "numerics/kernels.hpp"
#include "problem/common_options.hpp"
#include "tomography/scan.hpp"
#include "tomography/tomography.hpp"

namespace psgd {
namespace {

/// Of the image that `[simulate]` projects.
Shape simulated_shape(const Job& job) {
  const auto source = job.source("problem.truth");
  if (!source)
    return Shape(2,
                 job.count("problem.size").value_or(job.count("problem.detectors").value_or(128)));
  const auto truth = open_array(*source);
  const Shape& shape = truth->shape;
  if (shape.size() < 2 || shape.size() > 3 || element_count(shape) == 0 ||
      shape.back() != shape[shape.size() - 2]) {
    throw input_error("{}: has the shape {}, but must be a square image, or a stack of them",
                      truth->label, format_shape(shape));
  }
  return shape;
}

Geometry read_geometry(Job& job, const Scan* scan, std::size_t width) {
  Geometry geometry{.angles = read_angles(job, scan),
                    .detectors = job.count_or("problem.detectors", width),
                    .detector_pixel = *job.number("problem.detector_pixel"),
                    .size = job.count_or("problem.size", width)};
  if (scan != nullptr && geometry.detectors != width)
    throw job.error_at("problem.detectors", fmt::format("the data has {}; remove this key", width));
  geometry.center = static_cast<double>(geometry.detectors - 1) / 2;
  const bool is_fan = job.text("problem.geometry") == "fan";
  for (const char* key : {"problem.source_to_origin", "problem.source_to_detector"}) {
    if (is_fan) job.require(key, "that distance, in the unit of problem.detector_pixel");
    if (!is_fan && job.given(key))
      throw job.error_at(
          key, R"(only a fan has a source; set problem.geometry = "fan", or remove this key)");
  }
  geometry.source_to_origin = job.number("problem.source_to_origin").value_or(0);
  geometry.source_to_detector = job.number("problem.source_to_detector").value_or(0);
  geometry.pixel = job.number_or(
      "problem.pixel", geometry.detector_pixel *
                           (is_fan ? geometry.source_to_origin / geometry.source_to_detector : 1));
  if (geometry.source_to_detector < geometry.source_to_origin) {
    throw job.error_at(
        "problem.source_to_detector",
        "it is less than source_to_origin; measure it from the source, not from the axis");
  }
  if (const double corner = geometry.pixel * static_cast<double>(geometry.size) / std::sqrt(2.0);
      is_fan && geometry.source_to_origin <= corner) {
    throw job.error_at(
        "problem.source_to_origin",
        fmt::format(
            "the source would pass through the image, whose corners are {:.4g} from the axis; "
            "give all lengths in one unit, or a smaller size or pixel",
            corner));
  }
  return geometry;
}

Range chosen_slices(const Job& job, std::size_t slices) {
  const Range range{job.count("problem.slices.from").value_or(0),
                    job.count("problem.slices.to").value_or(slices)};
  if (range.begin >= range.end || range.end > slices) {
    throw job.error_at(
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
  return views.values.view().visit([](auto all) {
    return static_cast<double>(
        std::ranges::count_if(all, [](auto value) { return std::isnan(value); }));
  });
}

/// Refuses data that may lack its logarithm, and finds the axis unless the job gives it.
std::optional<double> inspect(const Job& job, const Scan& scan, const Views& views,
                              const Geometry& geometry, Collective& collective) {
  Sinogram sum(views.views * views.detectors);
  for (const Sinogram& sinogram : views.sample(collective))
    add_scaled(1, view_of(filled(sinogram, views.detectors)), view_of(sum));
  if (scan.is_unlabelled && looks_like_transmission(sum, views.detectors)) {
    throw input_error(
        R"({}: its margins are bright, as before the logarithm, so it is ambiguous; give problem.flat, or set problem.values to "transmission" or "attenuation")",
        scan.data().label);
  }
  const double found = collective.max(collective.is_root && !job.number("problem.center")
                                          ? find_center(sum, geometry).value_or(-1)
                                          : -1);
  // Rounded, so that the last digits do not depend on the processor.
  return found < 0 ? std::nullopt : std::optional(std::round(1000 * found) / 1000);
}

}  // namespace

std::unique_ptr<Problem> load_tomography(Job& job, Collective& collective) {
  const Precision precision = chosen_precision(job, Precision::f32);
  const auto scan = simulates(job, "problem.data") ? nullptr : std::make_unique<Scan>(job);
  const Shape shape = scan ? scan->data().shape : simulated_shape(job);
  const bool is_stack = shape.size() == 3;
  const Range slices = scan ? chosen_slices(job, scan->slices) : Range{0, is_stack ? shape[0] : 1};
  Geometry geometry = read_geometry(job, scan.get(), shape.back());

  const double sinogram = claimed_count({geometry.angles.size(), geometry.detectors});
  const double own_slices =
      std::ceil(static_cast<double>(slices.size()) / static_cast<double>(collective.share.count));
  require_memory((3 * claimed_count({slices.size(), geometry.size, geometry.size}) +
                  (2 * own_slices + 8) * sinogram) *
                     static_cast<double>(bytes_of(precision)),
                 fmt::format("a volume of {} from {} views",
                             format_shape({slices.size(), geometry.size, geometry.size}),
                             geometry.angles.size()));
  Views views(slices.size(), geometry.angles.size(), geometry.detectors, collective.share,
              precision);
  const double left_out = collective.sum(scan ? read_views(*scan, slices.begin, views) : 0);
  if (left_out == sinogram * static_cast<double>(slices.size())) {
    throw input_error(
        "{}: no value can be used, as all are zero, negative or not finite after dark and flat "
        "correction; check "
        "problem.dark, flat and values",
        scan->data().label);
  }
  const auto found = scan ? inspect(job, *scan, views, geometry, collective) : std::nullopt;
  const double center = geometry.center =
      job.number("problem.center").value_or(found.value_or(geometry.center));
  auto problem = make_tomography(std::move(geometry), std::move(views));
  Description& description = problem->description;
  if (!is_stack) description.shape.erase(description.shape.begin());
  description.defaults = {.bounds = {.lower = 0},
                          .balanced = slices.size() > 1,
                          .writers = ceil_div(collective.share.count, slices.size()),
                          .epochs = 500,
                          .least_progress = 0.12,
                          .least_patience = 4};
  description.facts = {{"center", center}, {"skipped.values", left_out}};
  description.notes.push_back(fmt::format(
      "rotation centre {:.2f}, {}", center,
      job.number("problem.center") ? "as given"
      : found                      ? "found from the data"
      : scan ? "the detector's middle: this data cannot tell, so set problem.center if you know it"
             : "the detector's middle"));
  if (left_out > 0)
    description.notes.push_back(fmt::format(
        "{:.0f} values are left out: zero, negative, not finite or from dead pixels", left_out));
  return problem;
}

}  // namespace psgd
