#pragma once

#include "sinograms/sinogram.hpp"

namespace psgd {

/// How well any image explains a blurred copy of a slice. It takes milliseconds at any size. Both
/// figures are parts of the data's norm, with the noise taken out.
struct CoarseFit {
  /// The image reaches `radius` from the axis, in the geometry's unit of length.
  CoarseFit(const Sinogram& whole, const Geometry& geometry, double radius, Bounds bounds);

  double misfit = 0;
  double variation = 0;  ///< how much the views differ from their mean
  double noise = 0;
};

/// The width, in pixels, of a grid that holds all of the object. It is the geometry's own if that
/// does.
std::size_t grid_for_object(const Sinogram& whole, const Geometry& geometry, Bounds bounds);

}  // namespace psgd
