#include "tomography/site.hpp"

#include "base/text.hpp"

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

}  // namespace

Geometry read_geometry(const TomographyOptions& options, const Scan* scan, std::size_t width) {
  Geometry geometry{.angles = read_angles(options, scan),
                    .detectors = options.detectors_or(width),
                    .detector_pixel = options.detector_pixel,
                    .size = options.size.value_or(width),
                    .pixel = options.pixel,
                    .source_to_origin = options.source_to_origin,
                    .source_to_detector = options.source_to_detector};
  if (scan != nullptr && geometry.detectors != width)
    throw options.error_at("problem.detectors",
                           fmt::format("the data has {}; remove this key", width));
  geometry.center = geometry.detector_middle();
  return geometry;
}

std::optional<Cone> cone_of(const TomographyOptions& options, const Geometry& geometry,
                            std::size_t rows, double center_row) {
  if (!options.is_cone || (rows == 1 && center_row == 0 && options.height.value_or(1) == 1))
    return std::nullopt;
  const double at_axis =
      std::round(static_cast<double>(rows) * (options.size ? geometry.ray_spacing() : 1));
  const Cone cone{rows, center_row,
                  options.height.value_or(static_cast<std::size_t>(std::clamp(at_axis, 1.0, 1e9)))};
  // Joseph's method steps from line to line within the slices, and would leap over slices.
  const double steepest = std::max(center_row, static_cast<double>(rows - 1) - center_row) *
                          geometry.detector_pixel / geometry.source_to_detector;
  if (steepest > 1)
    throw options.error_at(options.center_row ? "problem.center_row" : "problem.source_to_detector",
                           "the cone would open by over 45 degrees; give all lengths in one unit, "
                           "and the row in the file's pixels");
  return cone;
}

void require_room(const TomographyOptions& options, const Site& site, std::size_t rows,
                  Share share) {
  const Geometry& geometry = site.geometry;
  if (geometry.size > geometry.widest_grid()) {
    throw options.error_at(
        "problem.source_to_origin",
        fmt::format(
            "the source would pass through the image, whose corners are {:.4g} from the axis; "
            "give all lengths in one unit, or a smaller size or pixel",
            geometry.pixel * static_cast<double>(geometry.size) / std::sqrt(2.0)));
  }
  const double sinogram = claimed_count({geometry.angles.size(), geometry.detectors});

  const Shape volume{site.cone ? site.cone->height : rows, geometry.size, geometry.size};
  const auto bytes = static_cast<double>(bytes_of(options.precision));
  // Workers that share a slice divide its views.
  const double own_part = static_cast<double>(rows) / static_cast<double>(share.count);
  require_memory(
      {.once = (3 * claimed_count(volume) + 16 * sinogram) * bytes,
       .each_worker = 2 * own_part * sinogram * bytes},
      fmt::format("a volume of {} from {} views", format_shape(volume), geometry.angles.size()));
}

Views views_of(const Scan& scan, const Site& site, const TomographyOptions& options, Share share) {
  Views views(scan.slices, site.geometry.angles, site.geometry.detectors, share, options.precision,
              site.cone.has_value());
  views.numbers = scan.numbers;
  return views;
}

std::unique_ptr<TomographyDraft> make_draft(const TomographyOptions& options, const Site& site,
                                            Views views, Share share) {
  const auto& [geometry, cone, axis, size, height, is_stack] = site;
  const std::size_t slices = views.slices;
  auto draft = std::make_unique<TomographyDraft>(
      std::make_shared<TomographyShard>(geometry, cone, axis, std::move(views)), options);
  Description& description = draft->description;
  const Range framed{(geometry.size - size) / 2, (geometry.size + size) / 2};
  Box box{cone ? Range{(cone->height - height) / 2, (cone->height + height) / 2} : Range{0, slices},
          framed, framed};
  if (!is_stack && !cone) {
    description.shape.erase(description.shape.begin());
    box.erase(box.begin());
  }
  if (shape_of(box) != description.shape) description.frame = {description.shape, box};
  draft->problem.defaults = {.reason = "steps on single views reconstruct a scan in few passes",
                             .balanced = slices > 1,
                             .writers = ceil_div(share.count, slices),
                             .epochs = 500,
                             .modest_misfit = 0.05,
                             .least_progress = 0.12,
                             .least_patience = 4};
  return draft;
}

std::unique_ptr<Draft> load_simulated(const TomographyOptions& options, Share share) {
  const Shape shape = simulated_shape(options);
  Site site{read_geometry(options, nullptr, shape.back())};
  const Geometry& geometry = site.geometry;
  std::size_t rows = shape.size() == 3 ? shape[0] : 1;
  if (options.is_cone) {
    site.height = options.truth ? rows : options.height.value_or(geometry.size);
    rows = static_cast<std::size_t>(std::clamp(
        std::round(static_cast<double>(site.height) / geometry.ray_spacing()), 1.0, 1e9));
    site.cone = cone_of(options, geometry, rows,
                        options.center_row.value_or(static_cast<double>(rows - 1) / 2));
    if (site.cone) site.cone->height = site.height;
  }
  static_cast<void>(options.uses_slabs(1));
  require_room(options, site, rows, share);
  const double center = options.center.value_or(geometry.center);
  site.axis = given_axis(center, options.tilt.value_or(0), rows);
  site.size = options.size_or(geometry.size);
  site.is_stack = shape.size() == 3;
  auto draft = make_draft(
      options, site,
      {rows, geometry.angles, geometry.detectors, share, options.precision, options.is_cone},
      share);
  draft->problem.facts = {{"center", center}, {"skipped.values", 0.0}};
  return draft;
}

}  // namespace psgd
