#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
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
  [[nodiscard]] double detector_middle() const { return static_cast<double>(detectors - 1) / 2; }
  /// From the centre to the detector's farther end, in its pixels.
  [[nodiscard]] double reach() const {
    return detector_middle() + 0.5 + std::abs(center - detector_middle());
  }
  /// Half a detector beyond its end, most of the image is no longer seen.
  [[nodiscard]] bool has_axis_in_reach() const {
    return reach() <= 1.5 * static_cast<double>(detectors);
  }
  /// Between the central ray and the one that lands so far from it.
  [[nodiscard]] double fan_angle(double length) const {
    return is_fan() ? std::atan(length / source_to_detector) : 0;
  }
  /// How far from the axis the outermost ray passes.
  [[nodiscard]] double field_radius() const {
    const double length = reach() * detector_pixel;
    return is_fan() ? source_to_origin * std::sin(fan_angle(length)) : length;
  }
  /// The largest size whose corners do not reach the source.
  [[nodiscard]] std::size_t widest_grid() const {
    return static_cast<std::size_t>(
        is_fan() ? std::min(1e9, std::ceil(std::sqrt(2.0) * source_to_origin / pixel) - 1) : 1e9);
  }
  /// At the axis, in pixels of the image.
  [[nodiscard]] double ray_spacing() const {
    return detector_pixel * (is_fan() ? source_to_origin / source_to_detector : 1) / pixel;
  }
  /// An estimate for one view's matrix: a ray crosses `size` pixels, and overlaps its neighbours if
  /// they are closer than one.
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

/// One ray of some views that are projected together.
struct Path {
  Ray ray;
  std::size_t slot;  ///< its view's place among them times the detectors, plus its detector
  /// In a cone, between neighbouring rows' rays: on the middle line, and more on each next one.
  double spacing;
  double spacing_rise;
};

/// Through the rows and through the columns: for each view that has such, its paths in the order of
/// their positions.
using Paths = std::array<std::vector<std::vector<Path>>, 2>;

/// If `is_narrow`, a view's rays all cross the lines that suit its middle one.
Paths paths_of(const Geometry& geometry, std::span<const std::size_t> views, bool is_narrow);

}  // namespace psgd
