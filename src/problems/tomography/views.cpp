#include "tomography/views.hpp"

#include <algorithm>
#include <numbers>

namespace psgd {

namespace {

/// Momentum resonates with the turn of the batches at those frequencies of the image that fewer
/// views see than there are batches. The resonant one is seen by π² views / batches² of them, which
/// allows about the cube root of π² views; a fifth less leaves a margin.
std::size_t batches_for(std::size_t views) {
  const double most = std::cbrt(std::numbers::pi * std::numbers::pi * static_cast<double>(views));
  return std::clamp<std::size_t>(static_cast<std::size_t>(0.8 * most), 1, ceil_div(views, 4));
}

}  // namespace

Views::Views(std::size_t slice_count, const std::vector<double>& angles, std::size_t detector_count,
             Share share, Precision precision, bool keeps_slices_whole)
    : slices(slice_count),
      views(angles.size()),
      detectors(detector_count),
      ranks(views),
      batches(batches_for(views)),
      numbers(slices) {
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<std::size_t> order(views);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](std::size_t view) { return std::remainder(angles[view], std::numbers::pi); });
  for (std::size_t rank = 0; rank < views; ++rank) ranks[order[rank]] = rank;
  // The k-th view to be dealt is of batch k, modulo their number, and at a random place in it.
  const auto dealt = [&](std::size_t k) {
    const std::size_t batch = k % batches;
    const Permutation within(ceil_div(views - batch, batches), Random(0, Purpose::deal), batch);
    return order[batch + batches * within(k / batches)];
  };
  const Range own = keeps_slices_whole
                        ? Range{share.run_begin(slices) * views, share.run_end(slices) * views}
                        : Range{share.run_begin(slices * views), share.run_end(slices * views)};
  first_answered = ceil_div(own.begin, views);
  for (std::size_t k = own.begin; k < own.end; ++k) places.push_back({k / views, dealt(k % views)});
  std::ranges::sort(places);
  values = Vector(precision, places.size() * detectors);
}

Sinogram Views::own_part(std::size_t slice) const {
  Sinogram sinogram(views, detectors);
  const Range own = equations_of(slice);
  for (std::size_t i = own.begin; i < own.end; ++i)
    copy(values[extent(i)], view_of(sinogram.row(places[i].view)));
  return sinogram;
}

Sinogram Views::whole(std::size_t slice, Collective& collective) const {
  Sinogram sinogram = own_part(slice);
  if (collective.share.count == 1 && collective.is_root && !places.empty()) return sinogram;
  std::vector<std::size_t> own_views;
  for (Range own = equations_of(slice); own.size() > 0; ++own.begin)
    own_views.push_back(places[own.begin].view);
  std::vector<double> own_values;
  for (const std::size_t view : own_views)
    std::ranges::copy(sinogram.row(view), std::back_inserter(own_values));
  const std::vector<double> all = collective.gather(own_values);
  for (std::size_t k = 0; const std::size_t view : collective.gather(own_views))
    copy(view_of(all)[extent(k++)], view_of(sinogram.row(view)));
  return sinogram;
}

}  // namespace psgd
