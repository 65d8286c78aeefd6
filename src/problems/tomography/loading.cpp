#include "tomography/loading.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "numerics/gaps.hpp"
#include "numerics/statistics.hpp"
#include "projection/compass.hpp"
#include "sinograms/lost_views.hpp"
#include "sinograms/wider_grid.hpp"
#include "tomography/cleaning.hpp"
#include "tomography/diagnosis.hpp"
#include "tomography/draft.hpp"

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

/// With the axis in the middle, and the image that suits that.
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

void require_room(const TomographyOptions& options, const Geometry& geometry, std::size_t slices,
                  Share share) {
  if (geometry.size > geometry.widest_grid()) {
    throw options.error_at(
        "problem.source_to_origin",
        fmt::format(
            "the source would pass through the image, whose corners are {:.4g} from the axis; "
            "give all lengths in one unit, or a smaller size or pixel",
            geometry.pixel * static_cast<double>(geometry.size) / std::sqrt(2.0)));
  }
  const double sinogram = claimed_count({geometry.angles.size(), geometry.detectors});

  const Shape volume{slices, geometry.size, geometry.size};
  const auto bytes = static_cast<double>(bytes_of(options.precision));
  // Workers that share a slice divide its views.
  const double own_part = static_cast<double>(slices) / static_cast<double>(share.count);
  require_memory(
      {.once = (3 * claimed_count(volume) + 16 * sinogram) * bytes,
       .each_worker = 2 * own_part * sinogram * bytes},
      fmt::format("a volume of {} from {} views", format_shape(volume), geometry.angles.size()));
}

/// The line through the job's centre, which is that of its middle slice.
AxisLine given_axis(double center, double tilt, std::size_t slices) {
  return {center - tilt * static_cast<double>(slices - 1) / 2, tilt};
}

/// `size` is that of the result, which lies in the middle of the geometry's grid.
std::unique_ptr<TomographyDraft> make_draft(const TomographyOptions& options,
                                            const Geometry& geometry, AxisLine axis,
                                            std::size_t size, bool is_stack, Views views,
                                            Share share) {
  const std::size_t slices = views.slices;
  auto draft = std::make_unique<TomographyDraft>(
      std::make_shared<TomographyShard>(geometry, axis, std::move(views)), options);
  Description& description = draft->description;
  const Range framed{(geometry.size - size) / 2, (geometry.size + size) / 2};
  Box box{{0, slices}, framed, framed};
  if (!is_stack) {
    description.shape.erase(description.shape.begin());
    box.erase(box.begin());
  }
  if (size < geometry.size) description.frame = {description.shape, box};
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
  const std::size_t slices = shape.size() == 3 ? shape[0] : 1;
  const Geometry geometry = read_geometry(options, nullptr, shape.back());
  require_room(options, geometry, slices, share);
  const double center = options.center.value_or(geometry.center);
  auto draft =
      make_draft(options, geometry, given_axis(center, options.tilt.value_or(0), slices),
                 options.size_or(geometry.size), shape.size() == 3,
                 {slices, geometry.angles, geometry.detectors, share, options.precision}, share);
  draft->problem.facts = {{"center", center}, {"skipped.values", 0.0}};
  return draft;
}

/// The first file of a folder or pattern whose number leaps.
std::optional<std::string> gap_in_numbers(const Source& source) {
  if (source.array) return std::nullopt;
  const std::vector<std::filesystem::path> files = source.files();
  std::vector<double> steps;
  for (double last = 0; const auto& file : files) {
    const std::string name = file.stem();
    const std::string digits = name.substr(name.find_last_not_of("0123456789") + 1);
    if (digits.empty() || digits.size() > 15) return std::nullopt;
    steps.push_back(std::stod(digits) - last);
    last = std::stod(digits);
  }
  const double usual = median_of(steps);
  const auto leap =
      std::find_if(steps.begin() + 1, steps.end(), [&](double step) { return step > 1.9 * usual; });
  return usual > 0 && leap != steps.end() ? std::optional(files[leap - steps.begin()].filename())
                                          : std::nullopt;
}

/// From the files to the draft, on one rank.
class Loading {
 public:
  Loading(const TomographyOptions& options, Scan scan, Collective& collective)
      : options_(options),
        collective_(collective),
        scan_(std::move(scan)),
        geometry_(read_geometry(options, &scan_, scan_.detectors)) {
    require_room(options, geometry_, scan_.slices, collective.share);
  }

  std::unique_ptr<Draft> run(bool is_thorough) {
    Views views(scan_.slices, geometry_.angles, geometry_.detectors, collective_.share,
                options_.precision);
    note_reading();
    Cleaning cleaning(scan_, options_, geometry_, views, collective_);
    const AxisLine axis = find_axis(cleaning);
    cleaning.finish(axis);
    auto removed = cleaning.report(found_);
    count_left_out(views);

    const auto usable = [&](std::size_t slice) {
      geometry_.center = axis.at(static_cast<double>(slice));
      return UsableViews(views.whole(slice, collective_), geometry_);
    };
    const std::size_t strongest = cleaning.strongest_slice();
    UsableViews typical = usable(strongest);
    require_logarithm(typical.whole);
    const std::size_t size = typical.geometry.size = choose_size(typical);
    if (is_thorough) {
      std::size_t wanted = grid_for(typical);
      for (const std::size_t slice : cleaning.widest_slices()) {
        if (slice != strongest) wanted = std::max(wanted, grid_for(usable(slice)));
      }
      choose_grid(wanted);
      if (collective_.is_root)
        found_.doubt = diagnose(typical.whole, typical.geometry, scan_, options_);
    }
    require_room(options_, geometry_, scan_.slices, collective_.share);

    auto draft = make_draft(options_, geometry_, axis, size, scan_.is_stack, std::move(views),
                            collective_.share);
    draft->is_from_counts = scan_.takes_logarithm;
    draft->removed = std::move(removed);
    draft->file_pixels = {scan_.in_file(0), static_cast<double>(scan_.bin)};
    Problem& problem = draft->problem;
    problem.facts = std::move(found_.facts);
    problem.notes = std::move(found_.notes);
    problem.warnings = std::move(found_.warnings);
    problem.doubt = std::move(found_.doubt);
    problem.usual_causes =
        "none of the usual mistakes explains that; look at psgd_mpi preview and at the residual in "
        "the report, and check the angles, the centre, the geometry, the flats";
    return draft;
  }

 private:
  void note_reading() {
    if (const auto& keys = scan_.keys) {
      found_.notes.push_back(fmt::format(
          "{} marks {}, {} and {}", keys->sources.front().label(), counted(scan_.views, "view"),
          counted(keys->frames_with(ImageKeys::flat).size(), "flat"),
          counted(keys->frames_with(ImageKeys::dark).size(), "dark")));
    }
    const Layout& layout = scan_.layout;
    if (const auto gap = options_.angles.span ? gap_in_numbers(layout.data) : std::nullopt)
      found_.warnings.push_back(
          fmt::format("the numbers of the files have a gap before {}, but the angles are spread "
                      "evenly; if views are missing, list the angles",
                      *gap));
    if (layout.angles && !layout.is_exchange)
      found_.notes.push_back("the angles are those of " + layout.angles->member);
    if (layout.is_exchange && !layout.angles && !options_.angles.is_given) {
      found_.notes.push_back(fmt::format(
          "the file has no theta, so the views are spread from 0 to 180 degrees, {} the end",
          half_turn(scan_.views).has_endpoint ? "with" : "without"));
    }
  }

  AxisLine find_axis(Cleaning& cleaning) {
    const auto found =
        options_.center ? std::nullopt
                        : fit_axis(cleaning.centers(), geometry_.detector_middle(), options_.tilt);
    const double middle = static_cast<double>(scan_.slices - 1) / 2;
    // Rounded, so that the last digits do not depend on the processor.
    const double center = options_.center.value_or(
        std::round(1e3 * scan_.in_file(found ? found->at(middle) : geometry_.detector_middle())) /
        1e3);
    const double tilt = options_.tilt.value_or(found ? std::round(1e7 * found->tilt) / 1e7 : 0);
    geometry_.center = scan_.from_file(center);
    if (!geometry_.has_axis_in_reach())
      throw options_.error_at("problem.center",
                              fmt::format("it lies far off the detector; give it in the file's "
                                          "pixels, which here go from {} to {}",
                                          scan_.columns.begin, scan_.columns.end - 1));
    found_.facts["center"] = center;
    if (tilt != 0) found_.facts["tilt"] = tilt;
    if (!found && !options_.center) {
      found_.warnings.push_back(fmt::format(
          "the search for the rotation centre failed, so the detector's middle, {:.1f}, is taken; "
          "if "
          "that is wrong, compare centres with psgd_mpi preview --centers, and set problem.center",
          center));
    } else {
      found_.notes.push_back(fmt::format("rotation centre {:.2f}, {}", center,
                                         found ? "found from the data" : "as given"));
    }
    if (found && found->uncertainty > 0.5)
      found_.warnings.push_back(
          fmt::format("the rotation centre is uncertain by {:.1f} pixels; compare centres with "
                      "psgd_mpi preview --centers, and set problem.center",
                      found->uncertainty * static_cast<double>(scan_.bin)));
    if (tilt != 0)
      found_.notes.push_back(
          fmt::format("the axis is tilted: that is the centre of the middle slice, and it moves by "
                      "{:.3g} from each to the next",
                      tilt));
    return given_axis(geometry_.center, tilt, scan_.slices);
  }

  void count_left_out(const Views& views) {
    const double left_out = collective_.sum(static_cast<double>(count_gaps(views.values)));
    if (left_out == claimed_count({views.slices, views.views, views.detectors})) {
      throw input_error(
          "{}: no value can be used, as all are zero, negative or not finite after dark and flat "
          "correction; check problem.dark, flat and values{}",
          scan_.data().label, scan_.is_stack ? ", or take other slices" : "");
    }
    found_.facts["skipped.values"] = left_out;
    if (left_out > 0)
      found_.notes.push_back(fmt::format(
          "{:.0f} values are left out: zero, negative, not finite, zingers or from bad pixels",
          left_out));
  }

  void require_logarithm(const Sinogram& whole) const {
    if (!scan_.is_unlabelled || !looks_like_transmission(whole)) return;
    const Sinogram turned = transposed(whole);
    if (!CutOff(turned).any())
      throw input_error(
          R"({}: its first and last rows are empty, and its margins are not, so its axes look swapped; name them with problem.axes, or if they are right, set problem.values)",
          scan_.data().label);
    throw input_error(
        R"({}: its margins are bright, as before the logarithm, so it is ambiguous; give problem.flat, or set problem.values to "counts", "transmission" or "attenuation")",
        scan_.data().label);
  }

  /// What one half turn misses of an object, with the axis near the edge, the other half sees.
  std::size_t choose_size(const UsableViews& typical) {
    const CutOff cut_off(typical.whole);
    const double far = geometry_.reach();
    const auto width = static_cast<double>(geometry_.detectors);
    const bool is_doubled =
        Compass(typical.geometry.angles).is_full_turn() && 2 * far > 1.1 * width &&
        (geometry_.center < geometry_.detector_middle() ? cut_off.first : cut_off.last);
    geometry_.size = options_.size_or(is_doubled ? 2 * static_cast<std::size_t>(std::ceil(far))
                                                 : geometry_.detectors);
    if (is_doubled)
      found_.notes.push_back(
          fmt::format("the axis lies off the middle, and a full turn sees a field of {:.0f} pixels",
                      2 * std::ceil(far)));
    return geometry_.size;
  }

  [[nodiscard]] std::size_t grid_for(const UsableViews& slice) const {
    return collective_.is_root && !options_.has_grid
               ? grid_for_object(slice.whole, slice.geometry, options_.sign)
               : 0;
  }

  /// `wanted` is known to the root.
  void choose_grid(std::size_t wanted) {
    const std::size_t size = geometry_.size;
    const std::size_t grid =
        options_.grid_or(static_cast<std::size_t>(collective_.max(static_cast<double>(wanted))))
            .value_or(size);
    if (grid < size)
      throw options_.error_at("problem.grid",
                              fmt::format("it must hold the result, of {} pixels", size));
    geometry_.size = grid + (grid - size) % 2;
    if (geometry_.size > size && !options_.has_grid)
      found_.notes.push_back(
          fmt::format("the object is wider than the result, so it is solved on {} pixels, of which "
                      "the middle {} are returned",
                      geometry_.size, size));
  }

  const TomographyOptions& options_;
  Collective& collective_;
  Scan scan_;
  Geometry geometry_;
  Problem found_;  ///< only its facts, notes, warnings and doubt
};

}  // namespace

std::unique_ptr<Draft> load_scan(Choices& choices, Collective& collective) {
  const TomographyOptions options(choices);
  if (options.simulates) return load_simulated(options, collective.share);
  return Loading(options, Scan(options), collective).run(true);
}

std::unique_ptr<Draft> load_one_slice(Choices& choices, Collective& collective,
                                      std::optional<std::size_t> slice) {
  TomographyOptions options(choices);
  if (options.simulates && slice)
    throw input_error("{}: a simulated scan shows its middle slice; leave out --slice",
                      options.job_name());
  if (options.simulates) return load_simulated(options, collective.share);
  Scan scan(options);
  const Range all = scan.rows;
  if (slice && (*slice < all.begin || *slice >= all.end))
    throw input_error("--slice {}: the job has the slices {} to {}; name one of those", *slice,
                      all.begin, all.end - 1);
  const std::size_t own = slice ? (*slice - all.begin) / scan.rows_in_slice() : scan.slices / 2;
  if (options.center)
    options.center =
        given_axis(*options.center, options.tilt.value_or(0) * static_cast<double>(scan.bin),
                   scan.slices)
            .at(static_cast<double>(own));
  options.tilt = 0;
  const std::size_t first = all.begin + own * scan.rows_in_slice();
  scan.rows = {first, first + scan.rows_in_slice()};
  scan.slices = 1;
  const bool is_stack = scan.is_stack;
  auto draft = Loading(options, std::move(scan), collective).run(false);
  if (is_stack)
    draft->problem.notes.insert(draft->problem.notes.begin(), fmt::format("slice {}", first));
  return draft;
}

}  // namespace psgd
