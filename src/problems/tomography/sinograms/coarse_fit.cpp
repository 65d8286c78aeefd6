#include "sinograms/coarse_fit.hpp"

#include "numerics/golden_order.hpp"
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
    const std::vector<double> taps = whole.detectors >= 16 ? binomial_taps() : std::vector{1.0};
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
    const double side = std::ceil(std::min(2 * radius / geometry.pixel, 256.0));

    geometry.size = std::min(geometry.widest_grid(), static_cast<std::size_t>(side));
  }

  Geometry geometry;
  Sinogram data;
  double noise_gain = 0;
};

}  // namespace

// Kaczmarz's sweeps, whose steps grow shorter so that they settle on data that does not agree. What
// a short arc hardly sees comes in slowly, and momentum between the sweeps hastens that.
double quick_misfit(const Sinogram& whole, const Geometry& geometry, Bounds bounds) {
  Projector projector(geometry, Precision::f32);
  Sinogram data = whole;
  scale(view_of(data.values), 1 / (root_mean_square(whole.values) + 1e-300));
  std::vector<double> residual(data.detectors);
  const auto find_residual = [&](std::size_t view) {
    projector.project(view, residual);
    subtract(view_of(residual), view_of(data.row(view)), view_of(residual));
  };
  const std::vector<std::size_t> order = golden_order(data.views);
  const auto sweep = [&](double part) {
    for (const std::size_t view : order) {
      find_residual(view);
      projector.descend(view, residual, part / geometry.view_norm_square(), bounds);
    }
  };
  const bool is_short = Compass(geometry.angles).arc() < least_whole_arc;
  Vector last(Precision::f32, is_short ? geometry.size * geometry.size : 0);
  Vector ahead = last;
  for (int round = 0; round < (is_short ? 40 : 5); ++round) {
    sweep(is_short ? 0.2 : 1);
    if (!is_short) continue;
    projector.store(ahead);
    subtract(ahead, last, last);
    add_scaled(round / (round + 3.0), last, ahead);
    projector.store(last);
    projector.load(ahead);
  }
  for (const double part : {0.7, 0.5, 0.3, 0.15, 0.07}) sweep(part);
  double square = 0;
  for (std::size_t view = 0; view < data.views; ++view) {
    find_residual(view);
    square += squared_norm(view_of(residual));
  }
  return std::sqrt(square / static_cast<double>(data.values.size()));
}

CoarseFit::CoarseFit(const Sinogram& whole, const Geometry& geometry, double radius,
                     Bounds bounds) {
  const CoarseScan scan(whole, geometry, radius);
  const double size = root_mean_square(scan.data.values);
  if (!(size > 0) || scan.geometry.size == 0) return;
  noise = scan.noise_gain * usual_noise(whole) / size;
  const auto without_noise = [&](double square) {
    return std::sqrt(std::max(0.0, square - noise * noise));
  };
  misfit = without_noise(std::pow(quick_misfit(scan.data, scan.geometry, bounds), 2));
  variation = without_noise(1 - std::pow(root_mean_square(profile_of(scan.data)) / size, 2));
}

}  // namespace psgd
