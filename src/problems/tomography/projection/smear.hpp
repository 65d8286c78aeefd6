#pragma once

#include <span>
#include <vector>

#include "projection/geometry.hpp"

namespace psgd {

/// Filtered views, on detectors that cover the field of view with room to spare at both ends.
struct FilteredViews {
  static constexpr std::size_t spare = 48;

  std::size_t length = 0;  ///< of one view
  double center = 0;
  std::vector<float> values;
};

/// The back-projection that inverts a scan: each pixel interpolates each view, and in a fan weighs
/// it by its distance from the source. Beyond the field of view it is zero.
void smear(const FilteredViews& views, const Geometry& geometry, std::span<float> image);

}  // namespace psgd
