#pragma once

#include "variation/parts.hpp"
#include "variation/proximal.hpp"
#include "variation/scales.hpp"

namespace psgd {

/// One value in each `period`, at a random place among them.
struct HoldOut {
  std::size_t period = 20;
  std::uint64_t seed = 0;
};

/// What both halves of the method know before the first step.
struct PenalisedFit {
  Grid grid;
  std::vector<Part> parts;
  std::vector<Scales> scales;  ///< of each image
  HoldOut hold_out;
  /// The job's own values; the search finds the others.
  std::optional<double> weight;
  std::optional<double> rounding;
  double tolerance = 0;  ///< of the last descent
  /// Empty, or for each unknown; else the workers find them, or use one for all.
  Vector curvatures;
  bool tries_multiplicative = false;
  bool is_blur = false;
  bool counts_photons = false;
  bool keeps_order = false;  ///< of the images' legs, so that the history repeats too

  /// Where an image lies in x.
  [[nodiscard]] Range extent(std::size_t image) const {
    return {image * grid.size(), (image + 1) * grid.size()};
  }
  /// The part on which an image's weight is sought.
  [[nodiscard]] std::size_t sample_of(std::size_t image) const {
    return parts.size() - scales.size() + image;
  }
};

}  // namespace psgd
