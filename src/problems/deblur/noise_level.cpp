#include "deblur/noise_level.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "numerics/fourier.hpp"
#include "numerics/kernels.hpp"

namespace psgd {
namespace {

class NoiseMeter {
 public:
  explicit NoiseMeter(const Array& kernel) : kernel_(kernel) {}

  /// Of a block of one plane and one channel of the tile.
  NoiseReading read(const Array& tile, const Box& block) {
    const std::size_t rows = block[1].size();
    const std::size_t columns = block[2].size();
    const Sieve& sieve = sieve_for(rows, columns);
    const auto value = [&](std::size_t k) {
      const std::size_t line = block[0].begin * tile.shape[1] + block[1].begin + k / columns;
      const std::size_t pixel = line * tile.shape[2] + block[2].begin + k % columns;
      return tile.values.as<double>()[pixel * tile.shape[3] + block[3].begin];
    };
    NoiseReading reading;
    std::vector<double> plane(rows * columns);
    for (std::size_t k = 0; k < plane.size(); ++k) {
      plane[k] = sieve.window[k] * (value(k) - value(0));
      reading.level += sieve.window[k] * sieve.window[k] * value(k);
    }
    const Fourier::Spectrum spectrum = fourier_.forward(plane, columns);
    for (const std::size_t k : sieve.quiet)
      reading.variance += std::norm(spectrum[k]) / static_cast<double>(sieve.quiet.size());
    return reading;
  }

  /// The mean part of the image's power that the kernel passes at the quiet frequencies.
  double leak() {
    constexpr std::size_t side = 64;
    const std::vector<double> power = passed_power(side, side);
    const std::vector<std::size_t> quiet = quiet_frequencies(side, side);
    double sum = 0;
    for (const std::size_t k : quiet) sum += power[k];
    return sum / static_cast<double>(quiet.size());
  }

 private:
  struct Sieve {
    std::vector<double> window;  ///< Hann's, with norm 1
    std::vector<std::size_t> quiet;
  };

  const Sieve& sieve_for(std::size_t rows, std::size_t columns) {
    Sieve& sieve = sieves_[{rows, columns}];
    if (!sieve.window.empty()) return sieve;
    const auto hann = [](std::size_t k, std::size_t size) {
      const double place = (static_cast<double>(k) + 0.5) / static_cast<double>(size);
      return std::pow(std::sin(std::numbers::pi * place), 2);
    };
    for (std::size_t k = 0; k < rows * columns; ++k)
      sieve.window.push_back(hann(k / columns, rows) * hann(k % columns, columns));
    scale(view_of(sieve.window), 1 / std::sqrt(squared_norm(view_of(sieve.window))));
    sieve.quiet = quiet_frequencies(rows, columns);
    return sieve;
  }

  /// What the kernel passes into a plane, from all planes.
  std::vector<double> passed_power(std::size_t rows, std::size_t columns) {
    const Shape& shape = kernel_.shape;
    std::vector<double> power(rows * columns);
    for (std::size_t plane = 0; plane < shape[0]; ++plane) {
      std::vector<double> wrapped(power.size());
      for (std::size_t k = 0; k < shape[1] * shape[2]; ++k)
        wrapped[k / shape[2] % rows * columns + k % shape[2] % columns] +=
            kernel_.values.as<double>()[plane * shape[1] * shape[2] + k];
      const Fourier::Spectrum gains = fourier_.forward(wrapped, columns);
      for (std::size_t k = 0; k < power.size(); ++k) power[k] += std::norm(gains[k]);
    }
    scale(view_of(power), 1 / power[0]);
    return power;
  }

  std::vector<std::size_t> quiet_frequencies(std::size_t rows, std::size_t columns) {
    const std::vector<double> power = passed_power(rows, columns);
    const auto square = [](std::size_t k, std::size_t size) {
      return std::pow(static_cast<double>(std::min(k, size - k)) / static_cast<double>(size), 2);
    };
    // The power of a natural image falls like 1 / f², and the window mixes neighbouring
    // frequencies.
    std::vector<double> signal(power.size());
    for (std::size_t k = 0; k < signal.size(); ++k) {
      for (std::size_t near = 0; near < 9; ++near) {
        signal[k] += power[(k / columns + rows + near / 3 - 1) % rows * columns +
                           (k % columns + columns + near % 3 - 1) % columns];
      }
      signal[k] =
          k == 0 ? HUGE_VAL
                 : (signal[k] + 1e-8) / (square(k / columns, rows) + square(k % columns, columns));
    }
    std::vector<std::size_t> quiet(signal.size());
    std::iota(quiet.begin(), quiet.end(), 0);
    std::ranges::stable_sort(quiet, {}, [&](std::size_t k) { return signal[k]; });
    const double faint = std::max(signal[quiet[quiet.size() / 8]], 1e-5);
    std::erase_if(quiet, [&](std::size_t k) { return signal[k] > faint; });
    return quiet;
  }

  const Array& kernel_;
  Fourier fourier_;
  std::map<Shape, Sieve> sieves_;
};

/// Blocks of at most `side`, from about so many `values` of the image.
std::vector<NoiseReading> read_blocks(const DeblurShard& shard, std::size_t side, double values,
                                      Collective& collective) {
  const double all = claimed_count(shard.tiling.shape);
  // Filled gaps distort the spectrum, so only tiles with no more than the average share count.
  const double gap_share =
      collective.sum(static_cast<double>(std::reduce(shard.gaps.begin(), shard.gaps.end()))) / all;
  NoiseMeter meter(shard.kernel);
  std::vector<NoiseReading> readings;
  for (std::size_t i = 0; i < shard.size(); ++i) {
    if (static_cast<double>(shard.gaps[i]) >
        1.001 * gap_share * static_cast<double>(shard.values_in(i)))
      continue;
    const Shape shape = shape_of(shard.tile(i));
    const Shape block{1, std::min(side, shape[1]), std::min(side, shape[2]), 1};
    const Shape counts{shape[0], shape[1] / block[1], shape[2] / block[2], shape[3]};
    std::optional<Array> tile;
    for (std::size_t k = 0; k < element_count(counts); ++k) {
      if (Random(0, Purpose::probe, shard.id(i)).uniform(k) * all > values) continue;
      if (!tile) tile = shard.filled(i);
      Box box(4);
      for (std::size_t axis = 4, rest = k; axis-- > 0; rest /= counts[axis])
        box[axis] = {rest % counts[axis] * block[axis], (rest % counts[axis] + 1) * block[axis]};
      readings.push_back(meter.read(*tile, box));
    }
  }
  return collective.gather(readings);
}

}  // namespace

// A photograph has some 20 dB more power in its finest detail than a good camera has noise.
bool hardly_blurs(const Array& kernel) { return NoiseMeter(kernel).leak() > 0.1; }

double noise_level(const DeblurShard& shard, Collective& collective) {
  if (hardly_blurs(shard.kernel)) {
    // Then only the evenest blocks show the noise. Of pure noise, a fifth lie below 0.7 of the
    // mean.
    std::vector<NoiseReading> small = read_blocks(shard, 16, 5e5, collective);
    std::ranges::sort(small, {}, &NoiseReading::variance);
    if (!small.empty()) return std::sqrt(small[small.size() / 5].variance / 0.7);
  }
  const std::vector<NoiseReading> readings = read_blocks(shard, 128, 2e6, collective);
  double variance = 0;
  for (const NoiseReading& reading : readings)
    variance += reading.variance / static_cast<double>(readings.size());
  return std::sqrt(variance);
}

std::vector<NoiseReading> noise_readings(const DeblurShard& shard, Collective& collective) {
  // A small image needs smaller blocks, to have some that differ in brightness.
  return read_blocks(shard, claimed_count(shard.tiling.shape) < 32 * 1024 ? 16 : 32, 5e5,
                     collective);
}

}  // namespace psgd
