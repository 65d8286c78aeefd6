#pragma once

#include <set>
#include <vector>

#include "base/collective.hpp"
#include "numerics/vector.hpp"
#include "sinograms/sinogram.hpp"

namespace psgd {

/// The views of one shard, and their data. A shard is a run of slices, of which the first and the
/// last may be shared with its neighbours; those are divided so that each part has all directions.
struct Views {
  /// With `keeps_slices_whole` no slice is shared.
  Views(std::size_t slice_count, const std::vector<double>& angles, std::size_t detector_count,
        Share share, Precision precision, bool keeps_slices_whole);

  struct Place {
    std::size_t slice;
    std::size_t view;
    auto operator<=>(const Place&) const = default;
  };

  std::size_t slices;
  std::size_t views;
  std::size_t detectors;
  /// Each view's place in the order of the directions. Those with one remainder of `batches` make a
  /// batch, which stands for the whole slice; each shard has an equal part of it.
  std::vector<std::size_t> ranks;
  std::size_t batches;
  /// Of each slice in the whole scan, of which these may be some.
  std::vector<std::size_t> numbers;
  /// Of the ranks that share a slice, the first answers for it. This one does from here on.
  std::size_t first_answered = 0;
  std::vector<Place> places;
  Vector values;  ///< not-a-number where one is left out

  /// Empty, or the counts without an object, for each detector of each slice from the shard's
  /// first.
  std::vector<double> beam;

  [[nodiscard]] Range extent(std::size_t i) const { return {i * detectors, (i + 1) * detectors}; }

  [[nodiscard]] Range equations_of(std::size_t slice) const {
    const auto first_of = [&](std::size_t own) -> std::size_t {
      return std::ranges::lower_bound(places, own, {}, &Place::slice) - places.begin();
    };
    return {first_of(slice), first_of(slice + 1)};
  }

  /// A few from across the stack.
  [[nodiscard]] std::set<std::size_t> sampled_slices() const {
    return {slices / 4, slices / 2, 3 * slices / 4};
  }
  /// Those of which the shard has a view.
  [[nodiscard]] Range own_slices() const {
    return places.empty() ? Range{} : Range{places.front().slice, places.back().slice + 1};
  }
  /// With zeros for the views that are another's.
  [[nodiscard]] Sinogram own_part(std::size_t slice) const;
  /// One slice, on every rank.
  [[nodiscard]] Sinogram whole(std::size_t slice, Collective& collective) const;
};

}  // namespace psgd
