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
#include "tomography/pilot.hpp"
#include "tomography/site.hpp"

namespace psgd {
namespace {

/// The first file of a folder or pattern whose number leaps.
std::optional<std::string> gap_in_numbers(const Source& source) {
  if (source.input) return std::nullopt;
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
        site_{.geometry = read_geometry(options, &scan_, scan_.detectors),
              .is_stack = scan_.is_stack},
        geometry_(site_.geometry) {
    site_.cone = cone_of(options, geometry_, scan_.slices, scan_.center_row(options));
    require_room(options, site_, scan_.slices, collective.share);
  }

  std::unique_ptr<TomographyDraft> run(bool is_thorough) {
    Views views = views_of(scan_, site_, options_, collective_.share);
    note_reading();
    Cleaning cleaning(scan_, options_, geometry_, views, collective_, std::nullopt);
    const Range flat = rows_like_fans(cleaning);
    const AxisLine axis = site_.axis = find_axis(cleaning.centers(flat));
    cleaning.finish(axis);
    auto removed = cleaning.report(found_);
    count_left_out(views);

    const auto usable = [&](std::size_t slice) {
      geometry_.center = axis.at(static_cast<double>(scan_.numbers[slice]));
      return UsableViews(views.whole(slice, collective_), geometry_);
    };
    const std::size_t strongest = cleaning.strongest_slice(flat);
    UsableViews typical = usable(strongest);
    require_logarithm(typical.whole);
    site_.size = typical.geometry.size = choose_size(typical);
    if (is_thorough) {
      const double peak = std::ranges::max(profile_of(typical.whole));
      std::size_t wanted = std::max(site_.size, grid_for(typical, peak));
      for (const std::size_t slice : cleaning.widest_slices()) {
        if (slice != strongest) wanted = std::max(wanted, grid_for(usable(slice), peak));
      }
      choose_grid(wanted);
      if (collective_.is_root && is_like_a_fan(strongest))
        found_.doubt = diagnose(typical.whole, typical.geometry, scan_, options_);
    }
    if (site_.cone) choose_height(cleaning.shadowed());
    require_room(options_, site_, scan_.slices, collective_.share);

    auto draft = make_draft(options_, site_, std::move(views), collective_.share);
    if (site_.cone) draft->search_row = strongest;
    draft->is_from_counts = scan_.takes_logarithm;
    draft->removed = std::move(removed);
    draft->file_pixels = {scan_.in_file(0), static_cast<double>(scan_.bin)};
    Problem& problem = draft->problem;
    problem.facts = std::move(found_.facts);
    problem.notes = std::move(found_.notes);
    problem.warnings = std::move(found_.warnings);
    problem.doubt = std::move(found_.doubt);
    if (scan_.slices < scan_.all_slices())
      problem.stack =
          stack_of(scan_, site_, cleaning.usual_drift(), draft->calibration, options_.precision);
    problem.usual_causes =
        "none of the usual mistakes explains that; look at psgd_mpi preview and at the residual in "
        "the report, and check the angles, the centre, the geometry, the flats";
    return draft;
  }

 private:
  /// Whether a row's rays stay within a few slices on their way through the field.
  [[nodiscard]] bool is_like_a_fan(std::size_t row) const {
    return !site_.cone || std::abs(static_cast<double>(row) - site_.cone->center_row) *
                                  geometry_.field_radius() / geometry_.source_to_origin <=
                              2;
  }

  /// The rows on which the centre is sought: those that are like fans, if they show the object.
  [[nodiscard]] Range rows_like_fans(const Cleaning& cleaning) const {
    const Range all{0, scan_.slices};
    Range rows = all;
    while (rows.size() > 0 && !is_like_a_fan(rows.begin)) ++rows.begin;
    while (rows.size() > 0 && !is_like_a_fan(rows.end - 1)) --rows.end;
    const auto most_in = [&](Range some) {
      return cleaning.strength(cleaning.strongest_slice(some));
    };
    return rows.size() > 0 && most_in(rows) >= 0.25 * most_in(all) ? rows : all;
  }

  /// An object that goes on beyond the first or last row lies in their rays all the way.
  void choose_height(Range shadowed) {
    Cone& cone = *site_.cone;
    site_.height = cone.height;
    auto [top, bottom] = cone.reach_of({0, cone.rows}, geometry_);
    const auto at_axis = [&](std::size_t row) {
      return cone.orbit_slice(geometry_) +
             (static_cast<double>(row) - cone.center_row) * geometry_.ray_spacing();
    };
    if (shadowed.begin > 0) top = at_axis(shadowed.begin);
    if (shadowed.end < cone.rows) bottom = at_axis(shadowed.end - 1);
    cone.height +=
        2 * static_cast<std::size_t>(std::ceil(
                std::max({0.0, -top, bottom + 1 - static_cast<double>(cone.height)}) - 1e-6));
    if (cone.height > site_.height)
      found_.notes.push_back(
          fmt::format("the object is taller than the result, so it is solved on {} slices, of "
                      "which the middle {} are returned",
                      cone.height, site_.height));
  }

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

  AxisLine find_axis(std::vector<SliceCenter> centers) {
    const auto found =
        options_.center ? std::nullopt
                        : fit_axis(std::move(centers), geometry_.detector_middle(), options_.tilt);
    const double middle = static_cast<double>(scan_.all_slices() - 1) / 2;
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
    return given_axis(geometry_.center, tilt, scan_.all_slices());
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

  /// `peak` is the deepest shadow of the strongest slice. In air, noise would pass for a shadow
  /// that has no end.
  [[nodiscard]] std::size_t grid_for(const UsableViews& slice, double peak) const {
    const double chance =
        6 * usual_noise(slice.whole) / std::sqrt(static_cast<double>(slice.whole.views));
    const std::vector<double> profile = profile_of(slice.whole);
    const auto [least, most] = std::ranges::minmax(profile);
    const bool is_air = std::max(most, -least) <= std::max(chance, 0.05 * peak);
    return collective_.is_root && !options_.has_grid && !is_air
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
  Site site_;
  Geometry& geometry_;  ///< the site's
  Problem found_;       ///< only its facts, notes, warnings and doubt
};

/// Those of a cone's rows whose rays cross the slice that `row` sees at the axis.
Range rows_through(std::size_t row, const TomographyOptions& options, const Scan& scan) {
  const double center = scan.center_row(options);
  const auto [top, bottom] =
      rows_seeing(static_cast<double>(row) - center, read_geometry(options, &scan, scan.detectors));
  return covering(center + top, center + bottom, scan.slices);
}

}  // namespace

std::unique_ptr<Draft> load_scan(Choices& choices, Collective& collective) {
  const TomographyOptions options(choices);
  if (options.simulates) return load_simulated(options, collective.share);
  Scan scan(options);
  if (!options.uses_slabs(scan.slices))
    return Loading(options, std::move(scan), collective).run(true);
  const std::vector<std::size_t> pilot = pilot_of(scan, collective);

  Fewer some(collective, std::min(collective.share.count, workers_a_pilot_slice * pilot.size()));
  return Loading(options, scan.only(pilot), some).run(true);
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
  const Range rows = options.is_cone ? rows_through(own, options, scan) : Range{own, own + 1};
  scan.rows = {all.begin + rows.begin * scan.rows_in_slice(),
               all.begin + rows.end * scan.rows_in_slice()};
  scan.slices = rows.size();
  scan.numbers.resize(rows.size());
  const bool is_stack = scan.is_stack;
  auto draft = Loading(options, std::move(scan), collective).run(false);
  draft->shown_row = own - rows.begin;
  if (is_stack)
    draft->problem.notes.insert(draft->problem.notes.begin(), fmt::format("slice {}", first));
  return draft;
}

}  // namespace psgd
