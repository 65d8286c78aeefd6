#include "sinograms/wider_grid.hpp"

#include <Eigen/QR>

#include "numerics/statistics.hpp"
#include "sinograms/coarse_fit.hpp"

namespace psgd {
namespace {

/// The square of a disc's shadow is a parabola that swings with the views, and ends where the disc
/// does. It is fitted to the detector's outer half. Returns how far it goes, over the reach.
double radius_by_shadow(const Sinogram& whole, const Geometry& geometry) {
  using Terms = Eigen::Vector<double, 6>;
  const auto terms_at = [](double t, double angle) {
    return Terms(1, t * t, t * std::cos(angle), t * std::sin(angle), std::cos(2 * angle),
                 std::sin(2 * angle));
  };
  const double faint = 0.1 * std::ranges::max(profile_of(whole));
  Eigen::Matrix<double, 6, 6> normal = Eigen::Matrix<double, 6, 6>::Zero();
  Terms pull = Terms::Zero();
  for (std::size_t view = 0; view < whole.views; view += ceil_div(whole.views, 90)) {
    for (std::size_t k = 0; k < whole.detectors; k += ceil_div(whole.detectors, 256)) {
      const double t = (static_cast<double>(k) - geometry.center) / geometry.reach();
      if (std::abs(t) < 0.5 || whole(view, k) < faint) continue;
      const Terms terms = terms_at(t, geometry.angles[view]);
      normal += terms * terms.transpose();
      pull += std::pow(whole(view, k), 2) * terms;
    }
  }
  const Terms fit = normal.completeOrthogonalDecomposition().solve(pull);
  if (!(fit[1] < 0)) return HUGE_VAL;
  const Eigen::Vector2d middle = fit.segment<2>(2) / (-2 * fit[1]);
  return middle.cwiseAbs().maxCoeff() +
         std::sqrt(std::max(0.0, middle.squaredNorm() / 2 - fit[0] / fit[1]));
}

/// The first of the rising `radii` on which the data fits about as well as on any.
double least_that_fits(const Sinogram& whole, const Geometry& geometry, Bounds bounds,
                       const std::vector<double>& radii) {
  if (radii.size() == 1) return radii.front();
  std::vector<CoarseFit> fits;
  for (const double radius : radii) fits.emplace_back(whole, geometry, radius, bounds);
  const CoarseFit best = std::ranges::min(fits, {}, &CoarseFit::misfit);
  const auto enough = std::ranges::find_if(fits, [&](const CoarseFit& fit) {
    return fit.misfit <= 1.3 * best.misfit + 0.3 * best.noise + 1e-3;
  });
  return radii[enough - fits.begin()];
}

/// A synthetic image may fill its square to the corners. Measured data never fits so closely.
bool fills_grid_exactly(const Sinogram& whole, const Geometry& geometry, Bounds bounds) {
  constexpr double exact = 1.5e-3;
  return geometry.size <= 512 &&
         std::sqrt(noise_variance(whole, geometry)) < 3 * exact * root_mean_square(whole.values) &&
         quick_misfit(whole, geometry, bounds) < exact;
}

}  // namespace

std::size_t grid_for_object(const Sinogram& whole, const Geometry& geometry, Bounds bounds) {
  const double own = geometry.pixel * static_cast<double>(geometry.size) / 2;
  const double field = geometry.field_radius();
  const bool is_cut_off = shadow_leaves_field(whole, geometry);
  if (is_cut_off && fills_grid_exactly(whole, geometry, bounds)) return geometry.size;
  std::vector<double> radii{own};
  for (const double times : {1.0, 1.25, 1.6, 2.0, 3.0}) {
    if (times * field > 1.01 * own && (is_cut_off || times == 1)) radii.push_back(times * field);
  }
  double radius = least_that_fits(whole, geometry, bounds, radii);

  // The data leaves a smooth function open within the field. Too wide a grid lets mass flow out,
  // and a tight one presses it in, so the best guess of the object's radius is the best grid.
  if (is_cut_off)
    radius = std::max(radius, field * std::min(2.5, 1.03 * radius_by_shadow(whole, geometry)));
  const double wanted =
      std::min(2 * radius / geometry.pixel, static_cast<double>(geometry.widest_grid()));
  const double margin = std::max(0.0, wanted - static_cast<double>(geometry.size)) / 2;
  return geometry.size + 2 * static_cast<std::size_t>(margin);
}

}  // namespace psgd
