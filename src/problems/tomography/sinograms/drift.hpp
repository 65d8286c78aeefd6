#pragma once

#include <optional>

#include "sinograms/sinogram.hpp"

namespace psgd {

/// The attenuation that a slice shows where there is no object, because the beam was not that of
/// the flats. For each view it is a line across the detector.
struct Drift {
  explicit Drift(std::size_t views = 0) : level(views), rise(views) {}

  std::vector<double> level;  ///< in the middle
  std::vector<double> rise;   ///< from the first detector to the last

  /// For `all` views, if it was measured on these.
  [[nodiscard]] Drift among(const std::vector<std::size_t>& views, std::size_t all) const;
  void subtract_from(Sinogram& sinogram) const;
};

/// Nothing unless a margin is open in all views. What may be chance is zero; without a flat, the
/// mean level never is.
std::optional<Drift> measure_drift(const Sinogram& whole, bool has_flat);

}  // namespace psgd
