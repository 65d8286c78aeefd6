#pragma once

#include <optional>
#include <vector>

#include "base/collective.hpp"
#include "numerics/vector.hpp"
#include "tomography/sinogram.hpp"

namespace psgd {

/// The views of one shard, and their data. A shard is a run of slices, of which the first and the
/// last may be shared with its neighbours; those are divided so that each part has all directions.
struct Views {
  Views(std::size_t slice_count, std::size_t view_count, std::size_t detector_count, Share share,
        Precision precision);

  struct Place {
    std::size_t slice;
    std::size_t view;
    auto operator<=>(const Place&) const = default;
  };

  std::size_t slices;
  std::size_t views;
  std::size_t detectors;
  std::vector<Place> places;
  Vector values;  ///< not-a-number where one is left out

  [[nodiscard]] Range extent(std::size_t i) const { return {i * detectors, (i + 1) * detectors}; }

  /// A few slices from across the stack, whole and on every rank.
  [[nodiscard]] std::vector<Sinogram> sample(Collective& collective) const;
};

}  // namespace psgd
