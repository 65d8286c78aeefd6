#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

namespace psgd {

/// x points right and y up; the detector coordinate at angle a is x cos a + y sin a.
struct Geometry {
  std::vector<double> angles;  ///< in radians
  std::size_t detectors = 0;
  double center = 0;  ///< in detector pixels from 0
  double detector_pixel = 1;
  std::size_t size = 0;
  double pixel = 1;
  double source_to_origin = 0;  ///< zero for parallel beams
  double source_to_detector = 0;

  [[nodiscard]] bool is_fan() const { return source_to_origin > 0; }
  /// At the axis, in pixels of the image.
  [[nodiscard]] double ray_spacing() const {
    return detector_pixel * (is_fan() ? source_to_origin / source_to_detector : 1) / pixel;
  }
  /// Of one view's matrix: a ray crosses `size` pixels, and overlaps its neighbours if they are
  /// closer than one.
  [[nodiscard]] double view_norm_square() const {
    return static_cast<double>(size) * pixel * pixel / std::min(1.0, ray_spacing());
  }
};

/// Joseph's method follows a ray from one line of pixels to the next, and interpolates within each.
/// The lines are rows or columns, whichever the ray crosses more steeply.
struct Ray {
  double position;  ///< in pixels along the line through the image's middle
  double slope;     ///< its change from line to line
  double length;    ///< of the ray between two lines
};

bool crosses_columns(const Geometry& geometry, std::size_t view, double detector);

/// The rays of one view, all followed through the same lines, in the order of their positions.
struct Beam {
  Beam(const Geometry& geometry, std::size_t view, bool through_columns);

  bool by_columns;
  bool is_reversed = false;  ///< the first ray is the last detector's
  std::vector<Ray> rays;
  /// The least and the largest distance between neighbouring rays along any line.
  double least_spacing = 0;
  double most_spacing = 0;
  /// The fractional index of the ray through a point is the ratio of two affine functions of
  /// (1, position along the line, line counted from the middle).
  std::array<double, 3> numerator{};
  std::array<double, 3> denominator{};

  /// Whether these lines suit every ray; in a wide fan they do not.
  [[nodiscard]] bool is_narrow() const;
};

}  // namespace psgd
