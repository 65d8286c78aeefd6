#include "sinograms/filtered.hpp"

#include <bit>

#include "numerics/fourier.hpp"
#include "numerics/kernels.hpp"
#include "projection/compass.hpp"
#include "projection/smear.hpp"

namespace psgd {
namespace {

using std::numbers::pi;

/// From its taps, so that the lowest frequency is right too (Shepp and Logan, 1974).
std::vector<double> filter_gains(std::size_t least_length, double spacing, Fourier& fourier) {
  const std::size_t power = std::bit_ceil(std::max<std::size_t>(32, least_length));
  const std::size_t length = least_length <= power / 8 * 5   ? power / 8 * 5
                             : least_length <= power / 4 * 3 ? power / 4 * 3
                                                             : power;
  std::vector<double> taps(length);
  for (std::size_t k = 0; k < length; ++k) {
    const auto distance = static_cast<double>(std::min(k, length - k));
    taps[k] = 2 / (pi * pi * spacing * (1 - 4 * distance * distance));
  }
  const Fourier::Spectrum spectrum = fourier.forward(taps, length);
  std::vector<double> gains(length / 2 + 1);
  for (std::size_t k = 0; k < gains.size(); ++k) gains[k] = spectrum[k].real();
  return gains;
}

/// A ray that is measured from both sides counts half each time. The shares change smoothly, or
/// the filter would make streaks of them; Parker's weights for a short fan are one such choice.
class Redundancy {
 public:
  Redundancy(const Geometry& geometry, const Compass& compass)
      : geometry_(geometry), compass_(compass) {
    for (std::size_t k = 0; k < geometry.detectors; ++k) {
      const double t = static_cast<double>(k) - geometry.center;
      own_.push_back(window(geometry.center + t));
      opposite_.push_back(window(geometry.center - t));
      swings_.push_back(pi - 2 * geometry.fan_angle(t * geometry.detector_pixel));
    }
  }

  void weigh(std::size_t view, std::span<double> values) const {
    const double angle = geometry_.angles[view];
    const double coverage = std::max(1e-9, compass_.coverage(angle));
    double other = compass_.coverage(angle + pi);
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (geometry_.is_fan()) other = compass_.coverage(angle + swings_[k]);
      values[k] *= coverage * own_[k] / (coverage * own_[k] + other * opposite_[k]);
    }
  }

 private:
  /// It rises over the overlap of an axis near the edge, and else over a few detectors.
  [[nodiscard]] double window(double place) const {
    const auto width = static_cast<double>(geometry_.detectors);
    const double overlap = 2 * (width - geometry_.reach());
    const double rise = std::max(1.0, std::min(overlap, width - overlap));
    return smooth_step(std::min(place + 0.5, width - 0.5 - place) / rise);
  }

  const Geometry& geometry_;
  const Compass& compass_;
  std::vector<double> own_;
  std::vector<double> opposite_;
  std::vector<double> swings_;
};

FilteredViews filtered(const Sinogram& whole, const Geometry& geometry) {
  const std::size_t width = whole.detectors;
  // A shadow that is cut off fades out beyond the detector, or its end would be a bright rim.
  const std::size_t fade = CutOff(whole).any() ? width / 2 : 0;
  const auto reach = static_cast<std::size_t>(std::ceil(geometry.reach())) + FilteredViews::spare;
  const double whole_center = std::floor(geometry.center);
  // Within the padded view: its first detector, and the first of those that are kept.
  const auto offset =
      static_cast<std::ptrdiff_t>(whole_center) - static_cast<std::ptrdiff_t>(reach);
  const std::size_t first = std::max(static_cast<std::ptrdiff_t>(fade), -offset);
  const std::size_t kept = first + offset;
  FilteredViews views{.length = 2 * reach + 2,
                      .center = static_cast<double>(reach) + geometry.center - whole_center};
  const std::size_t end = std::max(first + width + fade, kept + views.length);
  Fourier fourier;
  const std::vector<double> gains =
      filter_gains(2 * std::max(first + width + fade - kept, kept + views.length + fade - first),
                   geometry.ray_spacing() * geometry.pixel, fourier);

  const Compass compass(geometry.angles);
  const Redundancy redundancy(geometry, compass);
  const std::vector<double> widths = compass.widths();
  std::vector<double> slants(width);
  for (std::size_t k = 0; k < width; ++k)
    slants[k] = std::cos(
        geometry.fan_angle((static_cast<double>(k) - geometry.center) * geometry.detector_pixel));
  std::vector<double> fading(fade);
  for (std::size_t k = 0; k < fade; ++k)
    fading[k] =
        std::pow(std::cos(pi / 2 * static_cast<double>(k + 1) / static_cast<double>(fade)), 2);

  std::vector<double> padded;
  views.values.reserve(whole.views * views.length);
  for (std::size_t view = 0; view < whole.views; ++view) {
    padded.assign(end, 0);
    const std::span own(&padded[first], width);
    for (std::size_t k = 0; k < width; ++k) own[k] = widths[view] * slants[k] * whole(view, k);
    redundancy.weigh(view, own);
    for (std::size_t k = 0; k < fade; ++k) {
      padded[first - 1 - k] = fading[k] * own.front();
      padded[first + width + k] = fading[k] * own.back();
    }
    fourier.filter(padded, gains);
    views.values.insert(views.values.end(), &padded[kept], padded.data() + kept + views.length);
  }
  return views;
}

}  // namespace

Vector filtered_back_projection(const Sinogram& whole, const Geometry& geometry) {
  Vector image = Vector::uninitialized(Precision::f32, geometry.size * geometry.size);
  smear(filtered(whole, geometry), geometry, image.as<float>());
  return image;
}

// A pixel's row on the detector depends on its distance from the source alone. So the slice is a
// sum over the rows, each smeared with a share that is a function of that distance.
Vector feldkamp_slice(const std::vector<Sinogram>& rows, const Geometry& geometry, const Cone& cone,
                      double row) {
  const double height = row - cone.center_row;
  const auto [top, bottom] = rows_seeing(height, geometry);
  Vector image(Precision::f32, geometry.size * geometry.size);
  Vector part = image;
  for (std::size_t own = 0; own < rows.size(); ++own) {
    const double place = static_cast<double>(own) - cone.center_row;
    // The outer rows stand in for those beyond them.
    const RowShare share{height, place, own == 0, own + 1 == rows.size()};
    if ((place <= top - 1 && !share.is_last) || (place >= bottom + 1 && !share.is_first)) continue;
    Sinogram upright = rows[own];
    for (std::size_t k = 0; k < upright.values.size(); ++k)
      upright.values[k] /= cone.slant(own, k % upright.detectors, geometry);
    smear(filtered(upright, geometry), geometry, part.as<float>(), share);
    add_scaled(1, part, image);
  }
  return image;
}

}  // namespace psgd
