#include "tomography/field.hpp"

#include "numerics/statistics.hpp"

namespace psgd {

Box Field::box_of(Range slices, Range detectors, std::size_t all_slices) const {
  if (!frames) return {};
  Box box = whole_box(frames->shape);
  box.back() = detectors;
  if (all_slices > 1 && box.size() > 1) box[box.size() - 2] = slices;
  return box;
}

std::vector<double> Field::mean(Range slices, Range detectors, std::size_t all_slices) const {
  std::vector<double> means(slices.size() * detectors.size(), level);
  if (!frames) return means;
  const Vector read = frames->read(box_of(slices, detectors, all_slices), Precision::f32);
  const std::span<const float> all = read.as<float>();
  const std::size_t frame =
      all_slices > 1 && frames->shape.size() > 1 ? means.size() : detectors.size();
  std::vector<std::vector<double>> pixels(detectors.size());
  std::vector<double> medians(pixels.size());
  std::vector<double> deviations(pixels.size());
  for (std::size_t first = 0; first < means.size(); first += pixels.size()) {
    for (std::size_t k = 0; k < pixels.size(); ++k) {
      pixels[k].clear();
      for (std::size_t at = (first + k) % frame; at < all.size(); at += frame) {
        if (std::isfinite(all[at])) pixels[k].push_back(all[at]);
      }
      medians[k] = quantile_of(pixels[k], 0.49);
      deviations[k] = robust_deviation(pixels[k], medians[k]);
    }
    // Among a few frames, a pixel's own deviation may be far too small.
    const double usual = median_of(deviations);
    for (std::size_t k = 0; k < pixels.size(); ++k) {
      std::erase_if(pixels[k], [&](double value) {
        return std::abs(value - medians[k]) > 5 * std::max(usual, deviations[k]);
      });
      means[first + k] = pixels[k].empty() ? NAN : mean_of(pixels[k]);
    }
  }
  return means;
}

}  // namespace psgd
