#include "tomography/diagnosis.hpp"

#include <fmt/ranges.h>

#include "numerics/statistics.hpp"
#include "projection/compass.hpp"
#include "sinograms/center.hpp"
#include "sinograms/coarse_fit.hpp"
#include "sinograms/drift.hpp"

namespace psgd {
namespace {

/// Below this misfit nothing is looked for; the coarse grid alone leaves up to half of it. Over a
/// short arc, a wider range would explain away a little beam hardening.
double least_misfit(const Geometry& geometry) {
  return Compass(geometry.angles).arc() < 80 * degree ? 0.016 : 0.004;
}

class Diagnosis {
 public:
  Diagnosis(const Sinogram& whole, const Geometry& geometry, Scan& scan,
            const TomographyOptions& options)
      : whole_(whole),
        geometry_(geometry),
        scan_(scan),
        options_(options),
        own_(fit(whole, geometry)),
        misfits_(own_.misfit > std::max(least_misfit(geometry), own_.noise / 2)) {}

  std::optional<std::string> run() {
    if (misfits_) {
      try_values();
      try_centers();
      try_angles();
    }
    // An object that is the same along the axis, read with its slices as views, seems round.
    if (misfits_ || own_.variation < 0.03) try_axes();
    if (!best_) return std::nullopt;
    return fmt::format("the data does not fit the job's description, but does {}", best_->remedy);
  }

 private:
  [[nodiscard]] CoarseFit fit(const Sinogram& data, const Geometry& geometry) const {
    const double radius = geometry.field_radius() * (shadow_leaves_field(data, geometry) ? 3 : 1);
    return {data, geometry, radius, options_.sign};
  }

  /// With the axis where this reading puts it, unless the job knows.
  [[nodiscard]] CoarseFit fit_centred(const Sinogram& data, Geometry geometry) const {
    if (!options_.center || data.detectors != whole_.detectors) {
      const auto found = find_center(data, geometry);
      geometry.center = found ? found->place : geometry.detector_middle();
    }
    return fit(data, geometry);
  }

  /// Real scans leave a misfit of their own, of which a wrong reading may explain a part by luck.
  [[nodiscard]] bool is_far_better(const CoarseFit& other) const {
    return 2 * std::hypot(other.misfit, own_.noise / 4) < own_.misfit && misfits_;
  }

  void offer(const CoarseFit& other, std::string remedy) {
    // Of two readings that fit alike, the one that was tried first is the more usual.
    if (is_far_better(other) && (!best_ || other.misfit + 5e-4 < 0.8 * best_->misfit))
      best_ = {other.misfit, std::move(remedy)};
  }

  void try_centers() {
    Geometry other = geometry_;
    const auto misfit_at = [&](double center) {
      other.center = center;
      return fit(whole_, other);
    };
    const auto found = options_.center ? find_center(whole_, geometry_) : std::nullopt;
    double best = found ? found->place : geometry_.detector_middle();
    CoarseFit least = misfit_at(best);
    // A compass search, for a scan from which the usual ways could not tell.
    const auto width = static_cast<double>(geometry_.detectors);
    for (double step = width / 8; !found && !CutOff(whole_).any() && step > width / 600;
         step /= 2) {
      for (const double center : {best - step, best + step}) {
        const CoarseFit own = misfit_at(center);
        if (own.misfit >= least.misfit) continue;
        least = own;
        best = center;
      }
    }
    offer(least, found || !CutOff(whole_).any()
                     ? fmt::format("with the rotation centre near {:.1f}; set problem.center",
                                   scan_.in_file(best))
                     : "with the rotation centre nearer to the middle; compare centres with "
                       "psgd_mpi preview --centers, and set problem.center");
  }

  void try_angles() {
    const std::vector<double>& angles = geometry_.angles;
    const auto [least, most] = std::ranges::minmax(angles);
    const auto views = static_cast<double>(angles.size());
    const double range = (most - least) * views / std::max(1.0, views - 1);
    const auto stretch = [&](double factor, std::string remedy) {
      Geometry other = geometry_;
      for (double& angle : other.angles) angle *= factor;
      const CoarseFit found = fit_centred(whole_, other);
      // The angles are not to blame where nothing turns.
      if (found.variation > std::max(0.025, 3 * found.misfit)) offer(found, std::move(remedy));
    };
    if (geometry_.is_fan())
      stretch(-1, "if the object turned the other way; change the sign of the angles");
    if (range < 13 * degree)
      stretch(1 / degree, R"(if the angles are in radians; set problem.angle_unit = "radians")");
    if (range > 4 * full_turn)
      stretch(degree, R"(if the angles are in degrees; set problem.angle_unit = "degrees")");
    std::vector<double> tried{range};
    for (const double other : {full_turn / 2, full_turn, 2 * range, range / 2}) {
      // A wide object fits any short arc.
      if (range == 0 || (other < least_whole_arc && shadow_leaves_field(whole_, geometry_)) ||
          other > 2.1 * full_turn || std::ranges::any_of(tried, [&](double before) {
            return std::abs(other / before - 1) < 0.02;
          }))
        continue;
      tried.push_back(other);
      stretch(other / range,
              fmt::format(
                  "if the views span about {:.0f} degrees, and not {:.0f}; correct problem.angles",
                  other / degree, range / degree));
    }
  }

  /// As attenuation, from a beam that the margins give, or else the brightest values.
  static Sinogram logarithm_of(Sinogram data) {
    const double beam = quantile_of(data.values, 0.98);
    for (double& value : data.values) value = value > 0 && beam > 0 ? -std::log(value / beam) : NAN;
    data = filled(std::move(data));
    if (const auto drift = measure_drift(data, false)) drift->subtract_from(data);
    return data;
  }

  void try_values() {
    Sinogram other = whole_;
    if (scan_.takes_logarithm) {
      if (scan_.values != ScanValues::transmission) return;
      for (double& value : other.values) value = std::exp(-value);
      return offer(fit_centred(other, geometry_),
                   R"(without a logarithm; set problem.values = "attenuation")");
    }
    if (mean_of(whole_.values) < 0) {
      for (double& value : other.values) value = -value;
      return offer(fit_centred(other, geometry_),
                   "with the opposite sign; attenuation is minus the logarithm");
    }
    if (looks_like_transmission(whole_))
      offer(fit_centred(logarithm_of(other), geometry_),
            R"(after a logarithm; set problem.values to "transmission" or "counts")");
  }

  void try_axes() {
    for (Scan::Plane& plane : scan_.other_planes()) {
      Sinogram data = scan_.takes_logarithm ? logarithm_of(std::move(plane.values))
                                            : filled(std::move(plane.values));
      Geometry other = geometry_;
      other.detectors = data.detectors;
      if (data.views != whole_.views) {
        if (!options_.angles.span || options_.angles.has_count) continue;
        other.angles = evenly_spaced(*options_.angles.span, data.views);
        for (double& angle : other.angles) angle *= options_.are_radians_or(false) ? 1 : degree;
      }
      const CoarseFit found = fit_centred(data, other);
      // Something must turn, or any array that is even along one axis would do.
      if (found.variation < 0.03 || found.misfit > 0.15 * found.variation) continue;
      std::string remedy =
          fmt::format(R"(with its axes in another order; set problem.axes = ["{}"])",
                      fmt::join(plane.axes, R"(", ")"));
      if (found.misfit < 0.06 * found.variation && 5 * own_.variation < found.variation) {
        best_ = {found.misfit, std::move(remedy)};
        return;
      }
      offer(found, std::move(remedy));
    }
  }

  struct Finding {
    double misfit;
    std::string remedy;
  };

  const Sinogram& whole_;
  const Geometry& geometry_;
  Scan& scan_;
  const TomographyOptions& options_;
  CoarseFit own_;
  bool misfits_;
  std::optional<Finding> best_;
};

}  // namespace

std::optional<std::string> diagnose(const Sinogram& whole, const Geometry& geometry, Scan& scan,
                                    const TomographyOptions& options) {
  // Fewer values fit any description.
  if (whole.views < 6 || whole.detectors < 8) return std::nullopt;
  return Diagnosis(whole, geometry, scan, options).run();
}

}  // namespace psgd
