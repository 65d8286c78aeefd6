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

/// In a cone, how much of one row a slice takes. Both are counted in rows from the orbit's plane,
/// the slice by the row that sees it at the axis.
struct RowShare {
  double slice = 0;
  double row = 0;
  bool is_first = true;
  bool is_last = true;
};

/// The back-projection that inverts a scan: each pixel interpolates each view, and in a fan weighs
/// it by its distance from the source. Beyond the field of view it is zero.
void smear(const FilteredViews& views, const Geometry& geometry, std::span<float> image,
           const RowShare& share = {});

}  // namespace psgd
