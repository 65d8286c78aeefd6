#pragma once

#include "numerics/vector.hpp"
#include "projection/geometry.hpp"

namespace psgd {

/// Of `count` rows or slices, those between which the places from `top` to `bottom` lie; never
/// none.
inline Range covering(double top, double bottom, std::size_t count) {
  const auto within = [&](double place) {
    return static_cast<std::size_t>(std::clamp(place, 0.0, static_cast<double>(count - 1)));
  };
  return {within(std::floor(top)), within(std::ceil(bottom)) + 1};
}

/// The highest and the lowest place on which a slice's field of view falls, if its axis falls on
/// `row`. All are in rows from the orbit's plane.
inline std::pair<double, double> rows_seeing(double row, const Geometry& fan) {
  const double radius = fan.field_radius() / fan.source_to_origin;
  return std::minmax({row / (1 + radius), row / (1 - radius)});
}

/// What a cone beam has beyond the fan in the plane of its orbit. Rows and slices count downwards.
struct Cone {
  std::size_t rows = 1;    ///< of the detector
  double center_row = 0;   ///< on which that plane falls
  std::size_t height = 1;  ///< in slices

  /// Where that plane lies among the slices: the volume's middle faces the detector's.
  [[nodiscard]] double orbit_slice(const Geometry& fan) const {
    return static_cast<double>(height - 1) / 2 +
           (center_row - static_cast<double>(rows - 1) / 2) * fan.ray_spacing();
  }

  /// The highest and the lowest place, in slices, at which the rays of some rows cross the grid.
  [[nodiscard]] std::pair<double, double> reach_of(Range own_rows, const Geometry& fan) const {
    const double corner = static_cast<double>(fan.size + 1) / std::sqrt(2.0) * fan.pixel;
    std::array<double, 4> places{};
    auto* next = places.data();
    for (const std::size_t row : {own_rows.begin, own_rows.end - 1}) {
      for (const double depth : {-corner, corner})
        *next++ = orbit_slice(fan) + (static_cast<double>(row) - center_row) * fan.ray_spacing() *
                                         (1 + depth / fan.source_to_origin);
    }
    return {std::ranges::min(places), std::ranges::max(places)};
  }

  /// Those that the rays touch; never none.
  [[nodiscard]] Range slices_of(Range own_rows, const Geometry& fan) const {
    const auto [top, bottom] = reach_of(own_rows, fan);
    return covering(top, bottom, height);
  }

  /// A ray's length over that of its shadow in the plane.
  [[nodiscard]] double slant(std::size_t row, std::size_t detector, const Geometry& fan) const {
    const double up = (static_cast<double>(row) - center_row) * fan.detector_pixel;
    const double aside = (static_cast<double>(detector) - fan.center) * fan.detector_pixel;
    return std::sqrt(1 +
                     up * up / (fan.source_to_detector * fan.source_to_detector + aside * aside));
  }
};

}  // namespace psgd
