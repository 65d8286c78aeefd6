#include "deblur/photons.hpp"

#include <algorithm>
#include <cmath>

namespace psgd {
namespace {

NoiseReading median_of(std::span<const NoiseReading> readings) {
  std::vector<NoiseReading> sorted(readings.begin(), readings.end());
  const double level = sorted[sorted.size() / 2].level;
  std::ranges::sort(sorted, {}, &NoiseReading::variance);
  return {level, sorted[sorted.size() / 2].variance};
}

NoiseReading mean_of(const std::vector<NoiseReading>& readings) {
  NoiseReading mean;
  for (const NoiseReading& reading : readings) {
    mean.level += reading.level / static_cast<double>(readings.size());
    mean.variance += reading.variance / static_cast<double>(readings.size());
  }
  return mean;
}

/// Below one photon, the neighbours of a pixel are too often all zero to tell its variance.
PhotonNoise law(double gain, double offset, double darkest, double mean_variance) {
  return {gain, offset, std::max({gain * gain, darkest / 2, 1e-3 * mean_variance}), mean_variance};
}

/// The mean factor, as a logarithm, by which a law misses the readings.
double deviation(const std::vector<NoiseReading>& readings, double gain, double offset,
                 double least) {
  double sum = 0;
  for (const NoiseReading& reading : readings)
    sum += std::abs(std::log(std::max(reading.variance, least) /
                             std::max(gain * reading.level + offset, least)));
  return sum / static_cast<double>(readings.size());
}

}  // namespace

std::optional<PhotonNoise> PhotonNoise::recognise(std::vector<NoiseReading> readings,
                                                  bool are_whole) {
  const NoiseReading mean = mean_of(readings);
  if (!(mean.variance > 0 && mean.level > 0)) return std::nullopt;
  std::ranges::sort(readings, {}, &NoiseReading::level);
  const std::span<const NoiseReading> all(readings);
  const NoiseReading dark = median_of(all.first(ceil_div(all.size(), 4)));
  const NoiseReading bright = median_of(all.last(std::min(all.size(), 3 + all.size() / 20)));
  // A reading is uncertain by about a fifth, and detail that leaks into it adds to that.
  constexpr double close = 0.4;
  const double least = 1e-3 * mean.variance;
  if (bright.level > dark.level && bright.variance > 2 * dark.variance) {
    const double gain = (bright.variance - dark.variance) / (bright.level - dark.level);
    const double offset = dark.variance - gain * dark.level;
    const double own = deviation(readings, gain, offset, least);
    if (own < close && own < 0.75 * deviation(readings, 0, median_of(all).variance, least))
      return law(gain, offset, dark.variance, mean.variance);
  }
  // An even field shows no law, but raw counts have their mean as their variance.
  if (are_whole && bright.level < 2 * dark.level && deviation(readings, 1, 0, least) < close * 0.75)
    return law(1, 0, 0, mean.variance);
  return std::nullopt;
}

PhotonNoise PhotonNoise::assume(const std::vector<NoiseReading>& readings) {
  if (const auto found = recognise(readings, false)) return *found;
  const NoiseReading mean = mean_of(readings);
  if (!(mean.variance > 0 && mean.level > 0)) return law(1, 0, 0, 1);
  return law(mean.variance / mean.level, 0, 0, mean.variance);
}

void PhotonNoise::variances(const Array& tile, std::span<double> out) const {
  const std::size_t rows = tile.shape[1];
  const std::size_t channels = tile.shape[3];
  const std::size_t width = tile.shape[2] * channels;
  const std::span<const double> values = tile.values.as<double>();
  std::vector<double> sums(width);
  for (std::size_t line = 0; line < tile.shape[0] * rows; ++line) {
    const std::size_t first = line - (line % rows > 0 ? 1 : 0);
    const std::size_t end = line + (line % rows + 1 < rows ? 2 : 1);
    std::ranges::fill(sums, 0);
    for (std::size_t near = first; near < end; ++near) {
      for (std::size_t k = 0; k < width; ++k) sums[k] += values[near * width + k];
    }
    for (std::size_t k = 0; k < width; ++k) {
      const bool has_left = k >= channels;
      const bool has_right = k + channels < width;
      const double sum = sums[k] + (has_left ? sums[k - channels] : 0) +
                         (has_right ? sums[k + channels] : 0) - values[line * width + k];
      const std::size_t count = (end - first) * (1 + (has_left ? 1 : 0) + (has_right ? 1 : 0)) - 1;
      const double level = sum / std::max(1.0, static_cast<double>(count));
      out[line * width + k] = std::max(least, gain * level + offset);
    }
  }
}

}  // namespace psgd
