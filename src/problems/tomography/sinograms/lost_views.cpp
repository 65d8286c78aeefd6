#include "sinograms/lost_views.hpp"

#include "numerics/gaps.hpp"
#include "numerics/statistics.hpp"
#include "projection/compass.hpp"

namespace psgd {
namespace {

bool is_lost(std::span<const double> view) {
  return std::ranges::all_of(view, [](double value) { return std::isnan(value); });
}

/// Of the values that it has.
double mean_of_view(std::span<const double> view) {
  double sum = 0;
  for (const double value : view) sum += std::isnan(value) ? 0 : value;
  return sum / static_cast<double>(view.size() - count_gaps(view_of(view)));
}

}  // namespace

UsableViews::UsableViews(const Sinogram& sinogram, Geometry of_all) : geometry(std::move(of_all)) {
  for (std::size_t view = 0; view < sinogram.views; ++view) {
    if (!is_lost(sinogram.row(view))) views.push_back(view);
  }
  if (views.empty()) {
    views.resize(sinogram.views);
    std::iota(views.begin(), views.end(), 0);
  }
  whole = Sinogram(views.size(), sinogram.detectors);
  for (std::size_t k = 0; k < views.size(); ++k) {
    std::ranges::copy(sinogram.row(views[k]), whole.row(k).begin());
    geometry.angles[k] = geometry.angles[views[k]];
  }
  geometry.angles.resize(views.size());
  whole = filled(std::move(whole));
}

void leave_out_dark_views(Sinogram& transmission) {
  std::vector<double> means;
  for (std::size_t view = 0; view < transmission.views; ++view)
    means.push_back(std::fmax(0, mean_of_view(transmission.row(view))));
  // So little is the detector's own noise, or too faint to add anything.
  const double least = 0.02 * quantile_of(means, 0.75);
  for (std::size_t view = 0; view < means.size(); ++view) {
    if (means[view] < least) std::ranges::fill(transmission.row(view), NAN);
  }
}

bool leave_out_stray_views(const UsableViews& usable, const std::optional<Drift>& drift,
                           Sinogram& attenuation) {
  constexpr std::size_t reach = 5;
  const std::vector<std::size_t> order = Compass(usable.geometry.angles).order;
  std::vector<double> masses;
  for (const std::size_t view : order)
    masses.push_back(mean_of(usable.whole.row(view)) - (drift ? drift->level[view] : 0));
  if (masses.size() < 6 * reach) return false;
  std::vector<double> jumps;
  for (std::size_t k = 0; k < masses.size(); ++k) {
    const double* first = &masses[std::clamp(k, reach, masses.size() - reach - 1) - reach];
    jumps.push_back(masses[k] - median_of({first, first + 2 * reach + 1}));
  }
  // The mass of an object that leaves the detector changes too, but it does so all the time.
  std::vector<double> steps(masses.size());
  std::adjacent_difference(masses.begin(), masses.end(), steps.begin());
  const double most = 0.7 * median_of(masses);
  if (most <= 20 * robust_deviation(steps)) return false;
  bool has_strays = false;
  for (std::size_t k = 0; k < order.size(); ++k) {
    if (std::abs(jumps[k]) <= most) continue;
    std::ranges::fill(attenuation.row(usable.views[order[k]]), NAN);
    has_strays = true;
  }
  return has_strays;
}

}  // namespace psgd
