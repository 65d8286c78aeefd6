#pragma once

#include "arrays/array_source.hpp"

namespace psgd {

/// Dark or flat frames, or one level that stands in for them.
struct Field {
  std::shared_ptr<ArraySource> frames;
  double level = 0;
  /// How many views were taken before it.
  double place = 0;

  /// The part of the frames with these slices and detectors, in a scan of `all_slices`.
  [[nodiscard]] Box box_of(Range slices, Range detectors, std::size_t all_slices) const;
  /// Slice × detector. A pixel's mean leaves out the frames in which it is far from its median, as
  /// where the shutter was late.
  [[nodiscard]] std::vector<double> mean(Range slices, Range detectors,
                                         std::size_t all_slices) const;
};

}  // namespace psgd
