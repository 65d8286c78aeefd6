#pragma once

#include <optional>

#include "sinograms/sinogram.hpp"

namespace psgd {

/// Where the rotation axis lies, in detector pixels.
struct Center {
  double place = 0;
  double uncertainty = 0;  ///< a standard deviation
};

/// Nothing if the data cannot tell. The geometry's own centre is not used. `offsets` is the
/// deviation of those that were removed as rings; their smooth part is still there.
std::optional<Center> find_center(const Sinogram& whole, const Geometry& geometry,
                                  double offsets = 0);

/// The axis along a stack.
struct AxisLine {
  double center = 0;       ///< at slice 0
  double tilt = 0;         ///< its change from slice to slice
  double uncertainty = 0;  ///< of the centre, if it was found

  [[nodiscard]] double at(double slice) const { return center + tilt * slice; }
};

struct SliceCenter {
  double slice;
  Center center;
};

/// A tilt, and a distance from the `middle` of the detector, are zero unless they are more than
/// chance. Nothing if most slices disagree.
std::optional<AxisLine> fit_axis(std::vector<SliceCenter> found, double middle,
                                 std::optional<double> given_tilt);

}  // namespace psgd
