#include "tomography/views.hpp"

#include <algorithm>
#include <set>

namespace psgd {

Views::Views(std::size_t slice_count, std::size_t view_count, std::size_t detector_count,
             Share share, Precision precision)
    : slices(slice_count), views(view_count), detectors(detector_count) {
  const Permutation order(views, Random(0, Purpose::deal), 0);
  for (std::size_t k = share.run_begin(slices * views); k < share.run_end(slices * views); ++k)
    places.push_back({k / views, order(k % views)});
  std::ranges::sort(places);
  values = Vector(precision, places.size() * detectors);
}

std::vector<Sinogram> Views::sample(Collective& collective) const {
  std::vector<Sinogram> sinograms;
  for (const std::size_t slice : std::set{slices / 4, slices / 2, 3 * slices / 4}) {
    Sinogram& sinogram = sinograms.emplace_back(views * detectors);
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i].slice == slice)
        copy(values[extent(i)], view_of(sinogram)[extent(places[i].view)]);
    }
    collective.reduce(sinogram);
  }
  return sinograms;
}

}  // namespace psgd
