#include "sinograms/sinogram.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/array.hpp"
#include "numerics/gaps.hpp"
#include "numerics/kernels.hpp"
#include "numerics/statistics.hpp"
#include "projection/compass.hpp"

namespace psgd {
namespace {

/// The levels at both ends of the detector.
std::pair<double, double> ends_of(std::span<const double> row) {
  const std::size_t margin = 1 + row.size() / 100;
  return {mean_of(row.first(margin)), mean_of(row.last(margin))};
}

}  // namespace

std::vector<double> Sinogram::column(std::size_t k) const {
  std::vector<double> own(views);
  for (std::size_t view = 0; view < views; ++view) own[view] = (*this)(view, k);
  return own;
}

Sinogram filled(Sinogram sinogram) {
  const MutableView values = view_of(sinogram.values);
  if (count_gaps(values) == 0) return sinogram;
  fill_gaps(values, {sinogram.views, sinogram.detectors}, 1);
  zero_at_gaps(values, values);
  return sinogram;
}

Sinogram transposed(const Sinogram& whole) {
  Sinogram turned(whole.detectors, whole.views);
  reverse_axes(view_of(whole.values), {whole.views, whole.detectors}, view_of(turned.values));
  return turned;
}

Sinogram sector_means(const Sinogram& whole, std::span<const std::size_t> order, std::size_t runs) {
  Sinogram means(std::min(runs, order.size()), whole.detectors);
  for (std::size_t run = 0; run < means.views; ++run) {
    const Range own{run * order.size() / means.views, (run + 1) * order.size() / means.views};
    for (const std::size_t view : order.subspan(own.begin, own.size()))
      add_scaled(1 / static_cast<double>(own.size()), view_of(whole.row(view)),
                 view_of(means.row(run)));
  }
  return means;
}

Sinogram binned(const Sinogram& whole, std::size_t factor) {
  Sinogram coarse(whole.views, whole.detectors / factor);
  for (std::size_t view = 0; view < whole.views; ++view) {
    for (std::size_t k = 0; k < coarse.detectors; ++k)
      coarse(view, k) = mean_of(whole.row(view).subspan(k * factor, factor));
  }
  return coarse;
}

Sinogram convolved(const Sinogram& whole, const std::vector<double>& taps) {
  Sinogram result(whole.views, whole.detectors + 1 - std::min(whole.detectors + 1, taps.size()));
  for (std::size_t view = 0; view < whole.views && result.detectors > 0; ++view) {
    for (std::size_t k = 0; k < taps.size(); ++k)
      add_scaled(taps[k], view_of(whole.row(view).subspan(k, result.detectors)),
                 view_of(result.row(view)));
  }
  return result;
}

std::vector<double> profile_of(const Sinogram& whole) {
  std::vector<double> profile(whole.detectors);
  for (std::size_t view = 0; view < whole.views; ++view)
    add_scaled(1 / static_cast<double>(whole.views), view_of(whole.row(view)), view_of(profile));
  return profile;
}

double usual_noise(const Sinogram& sinogram) {
  const std::vector<double>& values = sinogram.values;
  std::vector<double> bends;
  for (std::size_t k = 0; k + 2 < values.size(); k += (values.size() / 8000) | 1U) {
    const double bend = values[k] - 2 * values[k + 1] + values[k + 2];
    if (k % sinogram.detectors + 2 < sinogram.detectors && !std::isnan(bend)) bends.push_back(bend);
  }
  return robust_deviation(std::move(bends)) / std::sqrt(6.0);
}

bool looks_like_transmission(const Sinogram& whole) {
  const std::vector<double> profile = profile_of(whole);
  const auto [first, last] = ends_of(profile);
  const double bright = std::max(first, last);
  const double mean = mean_of(profile);
  const auto [least, peak] = std::ranges::minmax(profile);
  const bool one_is_brightest = bright > 0.97 * peak && mean < 0.97 * bright;
  return whole.detectors >= 8 && mean > 0.1 * peak && least >= 0 &&
         (std::min(first, last) > (1 + 1e-6) * mean || one_is_brightest);
}

CutOff::CutOff(const Sinogram& whole) {
  std::vector<double> firsts;
  std::vector<double> lasts;
  for (std::size_t view = 0; view < whole.views; ++view) {
    const auto [own_first, own_last] = ends_of(whole.row(view));
    firsts.push_back(own_first);
    lasts.push_back(own_last);
  }
  // A corner of the object may leave the detector in only some views.
  const double least = 0.03 * std::ranges::max(profile_of(whole));
  const double noise = usual_noise(whole);
  const auto is_shadowed = [&](const std::vector<double>& levels) {
    const double by_chance = noise / std::sqrt(static_cast<double>(levels.size()));
    return mean_of(levels) > least + 3 * by_chance || quantile_of(levels, 0.95) > least + 4 * noise;
  };
  first = is_shadowed(firsts);
  last = is_shadowed(lasts);
}

bool shadow_leaves_field(const Sinogram& whole, const Geometry& geometry) {
  const CutOff cut_off(whole);
  if (!Compass(geometry.angles).is_full_turn()) return cut_off.any();
  return geometry.center > geometry.detector_middle() ? cut_off.first : cut_off.last;
}

}  // namespace psgd
