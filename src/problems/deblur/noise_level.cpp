#include "deblur/noise_level.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace psgd {

const std::vector<std::size_t>& NoiseMeter::quiet_frequencies(std::size_t rows,
                                                              std::size_t columns) {
  std::vector<std::size_t>& quiet = quiet_[{rows, columns}];
  if (!quiet.empty()) return quiet;
  std::vector<double> wrapped(rows * columns);
  for (std::size_t k = 0; k < kernel_.values.size(); ++k)
    wrapped[k / kernel_.shape[1] % rows * columns + k % kernel_.shape[1] % columns] +=
        kernel_.values.as<double>()[k];
  const Fourier::Spectrum gains = fourier_.forward(wrapped, columns);
  const auto square = [](std::size_t k, std::size_t size) {
    return std::pow(static_cast<double>(std::min(k, size - k)) / static_cast<double>(size), 2);
  };
  // The power of a natural image falls like 1 / f², and the window mixes neighbouring frequencies.
  std::vector<double> signal(gains.size());
  for (std::size_t k = 0; k < signal.size(); ++k) {
    for (std::size_t near = 0; near < 9; ++near) {
      signal[k] += std::norm(gains[(k / columns + rows + near / 3 - 1) % rows * columns +
                                   (k % columns + columns + near % 3 - 1) % columns]);
    }
    signal[k] =
        k == 0 ? HUGE_VAL
               : (signal[k] + 1e-8) / (square(k / columns, rows) + square(k % columns, columns));
  }
  quiet.resize(signal.size());
  std::iota(quiet.begin(), quiet.end(), 0);
  std::ranges::stable_sort(quiet, {}, [&](std::size_t k) { return signal[k]; });
  const double faint = std::max(signal[quiet[quiet.size() / 8]], 1e-5);
  std::erase_if(quiet, [&](std::size_t k) { return signal[k] > faint; });
  return quiet;
}

void NoiseMeter::add(const std::vector<double>& tile, const Shape& shape) {
  const auto hann = [](std::size_t k, std::size_t size) {
    return std::pow(
        std::sin(std::numbers::pi * (static_cast<double>(k) + 0.5) / static_cast<double>(size)), 2);
  };
  std::vector<double> window(shape[0] * shape[1]);
  for (std::size_t k = 0; k < window.size(); ++k)
    window[k] = hann(k / shape[1], shape[0]) * hann(k % shape[1], shape[1]);
  const double window_power = std::inner_product(window.begin(), window.end(), window.begin(), 0.0);
  std::vector<double> plane(window.size());
  for (std::size_t channel = 0; channel < shape[2]; ++channel) {
    for (std::size_t k = 0; k < plane.size(); ++k)
      plane[k] = window[k] * (tile[k * shape[2] + channel] - tile[channel]);
    const Fourier::Spectrum spectrum = fourier_.forward(plane, shape[1]);
    for (const std::size_t k : quiet_frequencies(shape[0], shape[1])) {
      power += std::norm(spectrum[k]) / window_power;
      ++count;
    }
  }
}

}  // namespace psgd
