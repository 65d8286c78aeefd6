#pragma once

#include <span>
#include <vector>

#include "numerics/vector.hpp"
#include "projection/geometry.hpp"

namespace psgd {

/// The data of one slice, with not-a-number for values that are left out.
struct Sinogram {
  Sinogram() = default;
  Sinogram(std::size_t view_count, std::size_t detector_count)
      : views(view_count), detectors(detector_count), values(views * detectors) {}

  std::size_t views = 0;
  std::size_t detectors = 0;
  std::vector<double> values;

  double& operator()(std::size_t view, std::size_t k) { return values[view * detectors + k]; }
  double operator()(std::size_t view, std::size_t k) const { return values[view * detectors + k]; }
  [[nodiscard]] std::span<double> row(std::size_t view) {
    return {values.data() + view * detectors, detectors};
  }
  [[nodiscard]] std::span<const double> row(std::size_t view) const {
    return {values.data() + view * detectors, detectors};
  }
  [[nodiscard]] std::vector<double> column(std::size_t k) const;
};

/// Interpolates the values that are left out along the detector; a view with none left is zeros.
Sinogram filled(Sinogram sinogram);

// The rest take a sinogram without gaps, unless they say otherwise.

Sinogram transposed(const Sinogram& whole);
/// The means of so many runs of the views in `order`.
Sinogram sector_means(const Sinogram& whole, std::span<const std::size_t> order, std::size_t runs);
/// The means of `factor` detectors each; a rest is left out.
Sinogram binned(const Sinogram& whole, std::size_t factor);
/// Nearly a Gaussian of one pixel.
inline std::vector<double> binomial_taps() { return {0.0625, 0.25, 0.375, 0.25, 0.0625}; }
/// Convolved along the detector, where the taps fit.
Sinogram convolved(const Sinogram& whole, const std::vector<double>& taps);
/// The mean over the views.
std::vector<double> profile_of(const Sinogram& whole);

/// The usual deviation of one value from its neighbours, as that of white noise. It may have gaps.
double usual_noise(const Sinogram& sinogram);

/// Whether the margins are brighter than the object, as before the logarithm.
bool looks_like_transmission(const Sinogram& whole);

/// Whether the object's shadow goes on beyond the first detector, and beyond the last.
struct CutOff {
  explicit CutOff(const Sinogram& whole);

  bool first = false;
  bool last = false;
  [[nodiscard]] bool any() const { return first || last; }
};

/// Whether the object reaches beyond all that the scan sees.
bool shadow_leaves_field(const Sinogram& whole, const Geometry& geometry);

/// The mean variance of one value. It may have gaps.
double noise_variance(const Sinogram& sinogram, const Geometry& geometry);

/// The power at the finest detail along the detector, as the variance of white noise with that
/// power. It may have gaps.
double finest_power(std::span<const double> values, std::size_t detectors);

}  // namespace psgd
