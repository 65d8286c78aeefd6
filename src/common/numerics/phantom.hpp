#pragma once

#include <cstdint>
#include <vector>

#include "numerics/vector.hpp"

namespace psgd {

/// In the square from −1 to 1, with x to the right and y up.
struct Ellipse {
  double value;
  double half_width;
  double half_height;
  double x;
  double y;
  double degrees;
};

/// Shepp and Logan's head, with the higher contrasts that are usual today.
std::vector<Ellipse> shepp_logan();

/// A synthetic object of overlapping ellipses, some with a wall, and values from 0 to about 1.
std::vector<Ellipse> random_ellipses(std::uint64_t seed, std::uint64_t number);

/// The mean of the ellipses' sum over each pixel, with row 0 on top.
std::vector<double> rasterise(const std::vector<Ellipse>& ellipses, std::size_t rows,
                              std::size_t columns);

}  // namespace psgd
