#pragma once

#include <optional>
#include <span>
#include <vector>

#include "numerics/array.hpp"

namespace psgd {

/// The brightness of a small block of an image, and the variance of its noise.
struct NoiseReading {
  double level = 0;
  double variance = 0;
};

/// Noise whose variance grows in proportion to the brightness.
struct PhotonNoise {
  double gain = 1;  ///< the value of one photon
  double offset =
      0;  ///< the variance at zero: a camera's own, less that which its dark level fakes
  double least = 0;
  double mean_variance = 1;

  /// The law that the readings show; nothing if constant noise explains them as well.
  static std::optional<PhotonNoise> recognise(std::vector<NoiseReading> readings, bool are_whole);
  /// For readings that are said to be of counts.
  static PhotonNoise assume(const std::vector<NoiseReading>& readings);

  /// Of each value of a tile, from its neighbours: its own noise would bias the fit.
  void variances(const Array& tile, std::span<double> out) const;
};

}  // namespace psgd
