#include "sinograms/zingers.hpp"

#include "numerics/statistics.hpp"

namespace psgd {
namespace {

Range around(std::size_t at, std::size_t reach, std::size_t size) {
  return {at - std::min(at, reach), std::min(size, at + reach + 1)};
}

/// Over the neighbours in its own view, and over the same detector in the two next views.
double excess_at(const Sinogram& brightness, std::span<const std::size_t> order, std::size_t rank,
                 std::size_t k) {
  const std::span<const double> row = brightness.row(order[rank]);
  const Range near = around(k, 3, row.size());
  std::vector<double> beside;
  std::ranges::copy_if(row.subspan(near.begin, near.size()), std::back_inserter(beside),
                       [](double value) { return !std::isnan(value); });
  double expected = quantile_of(std::move(beside), 0.49);
  const Range views = around(rank, 1, order.size());
  for (std::size_t other = views.begin; other < views.end; ++other) {
    if (other != rank) expected = std::fmax(expected, brightness(order[other], k));
  }
  return row[k] - expected;
}

/// A gap in the object is as sharp in the next views, though it has moved a little.
double sharpness_near(const Sinogram& brightness, std::span<const std::size_t> order,
                      std::size_t rank, std::size_t k, std::size_t travel) {
  const Range views = around(rank, 2, order.size());
  const Range near = around(k, 5 + travel, brightness.detectors);
  std::vector<double> bends;
  for (std::size_t other = views.begin; other < views.end; ++other) {
    const std::span<const double> row = brightness.row(order[other]);
    for (std::size_t at = near.begin + 1; at + 1 < near.end && other != rank; ++at) {
      const double bend = std::abs(row[at] - (row[at - 1] + row[at + 1]) / 2);
      if (!std::isnan(bend)) bends.push_back(bend);
    }
  }
  // Not the three largest, which may be from another zinger.
  const auto count = static_cast<double>(bends.size());
  return quantile_of(std::move(bends), std::max(0.0, 1 - 4 / count));
}

}  // namespace

std::vector<std::size_t> find_zingers(const Sinogram& brightness, const Compass& compass) {
  const std::vector<std::size_t>& order = compass.order;
  std::vector<std::size_t> found;
  const std::size_t width = brightness.detectors;
  if (brightness.views < 3 || width < 8) return found;
  std::vector<double> sample;
  for (std::size_t k = 0; k < brightness.values.size();
       k += (brightness.values.size() / 4000) | 1U) {
    if (!std::isnan(brightness.values[k])) sample.push_back(brightness.values[k]);
  }
  // Noise passes six deviations once in 10⁹ values; a spot of 2% of the contrast does no harm.
  const double least = std::max(6 * usual_noise(brightness),
                                0.02 * (quantile_of(sample, 0.98) - quantile_of(sample, 0.02)));
  const double beam = quantile_of(sample, 0.98) + least;
  const auto travel = static_cast<std::size_t>(compass.step * static_cast<double>(width) / 2);
  for (std::size_t rank = 0; rank < order.size() && least > 0; ++rank) {
    const std::span<const double> row = brightness.row(order[rank]);
    const std::span<const double> next = brightness.row(order[rank > 0 ? rank - 1 : 1]);
    for (std::size_t k = 0; k < width; ++k) {
      const double beside = (row[k >= 3 ? k - 3 : k + 3] + row[k + 3 < width ? k + 3 : k - 3]) / 2;
      if (!(row[k] > next[k] + least || std::isnan(next[k])) || row[k] <= beside + least / 2)
        continue;
      const double excess = excess_at(brightness, order, rank, k);
      // No gap in the object is brighter than the beam.
      if (excess > least &&
          (row[k] > beam ? excess > 2 * sharpness_near(brightness, order, rank, k, 0)
                         : excess > 4 * sharpness_near(brightness, order, rank, k, travel)))
        found.push_back(order[rank] * width + k);
    }
  }
  return found;
}

}  // namespace psgd
