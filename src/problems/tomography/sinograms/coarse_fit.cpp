#include "sinograms/coarse_fit.hpp"

#include "numerics/kernels.hpp"
#include "numerics/statistics.hpp"
#include "projection/compass.hpp"
#include "projection/projector.hpp"

namespace psgd {
namespace {

/// The projections of a blurred object are its blurred projections, and a coarse grid holds that
/// object almost exactly.
struct CoarseScan {
  CoarseScan(const Sinogram& whole, const Geometry& fine, double radius) : geometry(fine) {
    const auto factor = static_cast<std::size_t>(std::max(
        1.0, std::round(std::min(fine.reach() / 32, static_cast<double>(whole.detectors) / 16))));
    const std::vector<double> taps =
        whole.detectors >= 16 ? std::vector{0.0625, 0.25, 0.375, 0.25, 0.0625} : std::vector{1.0};
    const Sinogram blurred = convolved(binned(whole, factor), taps);
    // Views within two degrees hardly differ on this grid.
    const Compass compass(fine.angles);
    std::vector<std::vector<std::size_t>> groups;
    const double close = std::min(2 * degree, compass.arc() / 45);
    const auto apart = [&](std::size_t view, std::size_t from) {
      return std::remainder(fine.angles[view] - fine.angles[from], full_turn);
    };
    for (const std::size_t view : compass.order) {
      if (groups.empty() || std::abs(apart(view, groups.back().front())) > 0.99 * close)
        groups.emplace_back();
      groups.back().push_back(view);
    }
    data = Sinogram(groups.size(), blurred.detectors);
    geometry.angles.clear();
    for (std::size_t k = 0; k < groups.size(); ++k) {
      const double share = 1 / static_cast<double>(groups[k].size());
      geometry.angles.push_back(fine.angles[groups[k].front()]);
      for (const std::size_t view : groups[k]) {
        add_scaled(share, view_of(blurred.row(view)), view_of(data.row(k)));
        geometry.angles.back() += share * apart(view, groups[k].front());
      }
      noise_gain += share / static_cast<double>(groups.size());
    }
    const auto times = static_cast<double>(factor);
    noise_gain = std::sqrt(noise_gain * squared_norm(view_of(taps)) / times);
    geometry.detectors = data.detectors;
    geometry.center = (fine.center + 0.5) / times - 0.5 - static_cast<double>(taps.size() - 1) / 2;
    geometry.detector_pixel *= times;
    geometry.pixel = fine.ray_spacing() * fine.pixel * times;
    geometry.size = std::min(
        geometry.widest_grid(),
        static_cast<std::size_t>(std::ceil(std::min(2 * radius / geometry.pixel, 256.0))) + 2);
  }

  Geometry geometry;
  Sinogram data;
  double noise_gain = 0;
};

/// Kaczmarz's sweeps, with ever shorter steps so that they settle on data that does not agree.
double least_residual(const CoarseScan& scan, Bounds bounds) {
  const Sinogram& data = scan.data;
  Projector projector(scan.geometry, Precision::f32);
  std::vector<double> residual(data.detectors);
  const auto find_residual = [&](std::size_t view) {
    projector.project(view, residual);
    subtract(view_of(residual), view_of(data.row(view)), view_of(residual));
  };
  // By the golden ratio, so that each view is far from those just before it.
  std::vector<std::size_t> order(data.views);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [](std::size_t view) {
    return std::fmod(static_cast<double>(view) * std::numbers::phi, 1);
  });
  Vector image(Precision::f32, scan.geometry.size * scan.geometry.size);
  for (const double part : {1.0, 1.0, 1.0, 1.0, 1.0, 0.7, 0.5, 0.3, 0.15, 0.07}) {
    const double length = part / scan.geometry.view_norm_square();
    for (const std::size_t view : order) {
      find_residual(view);
      projector.descend(view, residual, length, bounds);
    }
  }
  double square = 0;
  for (std::size_t view = 0; view < data.views; ++view) {
    find_residual(view);
    square += squared_norm(view_of(residual));
  }
  return std::sqrt(square / static_cast<double>(data.values.size()));
}

}  // namespace

CoarseFit::CoarseFit(const Sinogram& whole, const Geometry& geometry, double radius,
                     Bounds bounds) {
  CoarseScan scan(whole, geometry, radius);
  const double size = root_mean_square(scan.data.values);
  if (!(size > 0) || scan.geometry.size == 0) return;
  scale(view_of(scan.data.values), 1 / size);
  noise = scan.noise_gain * usual_noise(whole) / size;
  const auto without_noise = [&](double square) {
    return std::sqrt(std::max(0.0, square - noise * noise));
  };
  misfit = without_noise(std::pow(least_residual(scan, bounds), 2));
  variation = without_noise(1 - std::pow(root_mean_square(profile_of(scan.data)), 2));
}

std::size_t grid_for_object(const Sinogram& whole, const Geometry& geometry, Bounds bounds) {
  const double own = geometry.pixel * static_cast<double>(geometry.size) / 2;
  const double field = geometry.field_radius();
  const bool is_cut_off = shadow_leaves_field(whole, geometry);
  if (!is_cut_off && own >= 0.999 * field) return geometry.size;
  std::vector<double> radii{own};
  for (const double times : {1.0, 1.25, 1.6, 2.0, 3.0}) {
    if (times * field > 1.05 * own && (is_cut_off || times == 1)) radii.push_back(times * field);
  }
  std::vector<CoarseFit> fits;
  for (const double radius : radii) fits.emplace_back(whole, geometry, radius, bounds);
  const CoarseFit best = std::ranges::min(fits, {}, &CoarseFit::misfit);
  if (std::getenv("DBG"))
    for (std::size_t k = 0; k < fits.size(); ++k)
      std::printf("grid %.2f misfit %.4f noise %.4f\n", radii[k] / field, fits[k].misfit,
                  fits[k].noise);
  const auto enough = std::ranges::find_if(fits, [&](const CoarseFit& fit) {
    return fit.misfit <= 1.3 * best.misfit + 0.3 * best.noise + 1e-3;
  });
  if (enough == fits.begin()) return geometry.size;
  const double wanted = std::min(2 * radii[enough - fits.begin()] / geometry.pixel,
                                 static_cast<double>(geometry.widest_grid()));
  // The same on both sides.
  return geometry.size + 2 * static_cast<std::size_t>(
                                 std::max(0.0, wanted - static_cast<double>(geometry.size)) / 2);
}

}  // namespace psgd
