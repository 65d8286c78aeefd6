#include "projection/geometry.hpp"

#include <algorithm>
#include <cmath>

namespace psgd {
namespace {

/// In pixels from the image's middle, along a line and across the lines.
struct Point {
  double along;
  double across;
};

struct Orientation {
  Orientation(const Geometry& geometry, std::size_t view, bool by_columns) {
    const double cosine = std::cos(geometry.angles[view]);
    const double sine = std::sin(geometry.angles[view]);
    // Rows count downwards.
    detector = by_columns ? Point{-sine, cosine} : Point{cosine, -sine};
    beam = by_columns ? Point{-cosine, -sine} : Point{-sine, -cosine};
  }

  Point detector{};  ///< unit vectors
  Point beam{};
};

Ray ray_at(const Geometry& geometry, const Orientation& sides, double detector) {
  const double t = (detector - geometry.center) * geometry.detector_pixel;
  const double spread = geometry.is_fan() ? t / geometry.source_to_detector : 0;
  const double offset =
      (geometry.is_fan() ? spread * geometry.source_to_origin : t) / geometry.pixel;
  const double slope = (sides.beam.along + spread * sides.detector.along) /
                       (sides.beam.across + spread * sides.detector.across);
  const double middle = (static_cast<double>(geometry.size) - 1) / 2;
  return {middle + offset * (sides.detector.along - slope * sides.detector.across), slope,
          geometry.pixel * std::sqrt(1 + slope * slope)};
}

}  // namespace

bool crosses_columns(const Geometry& geometry, std::size_t view, double detector) {
  return !(std::abs(ray_at(geometry, Orientation(geometry, view, false), detector).slope) <= 1);
}

Beam::Beam(const Geometry& geometry, std::size_t view, bool through_columns)
    : by_columns(through_columns), rays(geometry.detectors) {
  const Orientation sides(geometry, view, by_columns);
  const auto last = static_cast<double>(geometry.detectors - 1);
  is_reversed =
      ray_at(geometry, sides, last / 2 + 0.5).position < ray_at(geometry, sides, last / 2).position;
  for (std::size_t k = 0; k < rays.size(); ++k)
    rays[k] = ray_at(geometry, sides,
                     is_reversed ? last - static_cast<double>(k) : static_cast<double>(k));

  const double middle = (static_cast<double>(geometry.size) - 1) / 2;
  least_spacing = rays.size() == 1 ? 1 : HUGE_VAL;
  for (std::size_t k = 1; k < rays.size(); ++k) {
    const double spacing = rays[k].position - rays[k - 1].position;
    const double widening = middle * std::abs(rays[k].slope - rays[k - 1].slope);
    least_spacing = std::min(least_spacing, spacing - widening);
    most_spacing = std::max(most_spacing, spacing + widening);
  }

  const double depth = geometry.is_fan() ? geometry.pixel / geometry.source_to_origin : 0;
  const double magnification =
      geometry.is_fan() ? geometry.source_to_detector / geometry.source_to_origin : 1;
  const double gain =
      (is_reversed ? -1 : 1) * magnification * geometry.pixel / geometry.detector_pixel;
  const double axis = is_reversed ? last - geometry.center : geometry.center;
  denominator = {1 - depth * sides.beam.along * middle, depth * sides.beam.along,
                 depth * sides.beam.across};
  numerator = {-gain * sides.detector.along * middle, gain * sides.detector.along,
               gain * sides.detector.across};
  for (std::size_t k = 0; k < 3; ++k) numerator.at(k) += axis * denominator.at(k);
}

Paths paths_of(const Geometry& geometry, std::span<const std::size_t> views, bool is_narrow) {
  const double depth = geometry.is_fan() ? geometry.pixel / geometry.source_to_origin : 0;
  const double middle = (static_cast<double>(geometry.size) - 1) / 2;
  Paths all;
  for (std::size_t slot = 0; const std::size_t view : views) {
    const std::array sides{Orientation(geometry, view, false), Orientation(geometry, view, true)};
    const bool is_turned = crosses_columns(geometry, view, geometry.detector_middle());
    std::array<std::vector<Path>, 2> own;
    for (std::size_t k = 0; k < geometry.detectors; ++k, ++slot) {
      const auto detector = static_cast<double>(k);
      const bool by_columns =
          is_narrow ? is_turned : !(std::abs(ray_at(geometry, sides[0], detector).slope) <= 1);
      const Point beam = sides.at(by_columns).beam;
      const Ray ray = ray_at(geometry, sides.at(by_columns), detector);
      own.at(by_columns)
          .push_back({ray, slot,
                      geometry.ray_spacing() * (1 + depth * beam.along * (ray.position - middle)),
                      geometry.ray_spacing() * depth * (beam.along * ray.slope + beam.across)});
    }
    for (std::size_t side = 0; side < 2; ++side) {
      std::vector<Path>& paths = own.at(side);
      if (paths.empty()) continue;
      if (paths.back().ray.position < paths.front().ray.position) std::ranges::reverse(paths);
      all.at(side).push_back(std::move(paths));
    }
  }
  return all;
}

bool Beam::is_narrow() const {
  constexpr double steepest = 1.75;
  return std::max(std::abs(rays.front().slope), std::abs(rays.back().slope)) <= steepest &&
         least_spacing > std::max(0.01, most_spacing / 8);
}

}  // namespace psgd
