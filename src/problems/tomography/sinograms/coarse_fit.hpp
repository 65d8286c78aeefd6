#pragma once

#include "sinograms/sinogram.hpp"

namespace psgd {

/// How well any image explains a blurred copy of a slice. It takes milliseconds at any size. Its
/// figures are parts of the data's norm, and the first two have the noise taken out.
struct CoarseFit {
  /// The image reaches `radius` from the axis, in the geometry's unit of length.
  CoarseFit(const Sinogram& whole, const Geometry& geometry, double radius, Bounds bounds);

  double misfit = 0;
  double variation = 0;  ///< how much the views differ from their mean
  double noise = 0;
};

/// The residual that a few sweeps leave on the geometry's own grid, as a part of the data's norm.
double quick_misfit(const Sinogram& whole, const Geometry& geometry, Bounds bounds);

}  // namespace psgd
