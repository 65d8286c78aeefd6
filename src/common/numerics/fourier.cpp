#include "numerics/fourier.hpp"

#include <algorithm>
#include <unsupported/Eigen/FFT>

namespace psgd {

struct Fourier::Plans {
  Eigen::FFT<double> fft;
  std::vector<double> padded;
  Spectrum half;
};

Fourier::Fourier() : plans_(std::make_unique<Plans>()) {
  plans_->fft.SetFlag(Eigen::FFT<double>::HalfSpectrum);
}
Fourier::~Fourier() = default;

void Fourier::transform(Spectrum& values, std::size_t columns, bool is_inverse) {
  const auto along = [&](std::size_t lines, std::size_t line_stride, std::size_t length,
                         std::size_t stride) {
    Spectrum line(length);
    Spectrum result(length);
    for (std::size_t index = 0; index < lines && length > 1; ++index) {
      for (std::size_t k = 0; k < length; ++k) line[k] = values[index * line_stride + k * stride];
      is_inverse ? plans_->fft.inv(result.data(), line.data(), std::ssize(line))
                 : plans_->fft.fwd(result.data(), line.data(), std::ssize(line));
      for (std::size_t k = 0; k < length; ++k) values[index * line_stride + k * stride] = result[k];
    }
  };
  along(values.size() / columns, columns, columns, 1);
  along(columns, 1, values.size() / columns, columns);
}

Fourier::Spectrum Fourier::forward(std::span<const double> image, std::size_t columns) {
  Spectrum spectrum(image.begin(), image.end());
  transform(spectrum, columns, false);
  return spectrum;
}

std::vector<double> Fourier::inverse(Spectrum spectrum, std::size_t columns) {
  transform(spectrum, columns, true);
  std::vector<double> image(spectrum.size());
  std::ranges::transform(spectrum, image.begin(),
                         [](std::complex<double> value) { return value.real(); });
  return image;
}

void Fourier::filter(std::span<double> values, std::span<const double> gains) {
  auto& [fft, padded, half] = *plans_;
  padded.assign(2 * (gains.size() - 1), 0);
  half.resize(gains.size());
  std::ranges::copy(values, padded.begin());
  fft.fwd(half.data(), padded.data(), std::ssize(padded));
  for (std::size_t k = 0; k < half.size(); ++k) half[k] *= gains[k];
  fft.inv(padded.data(), half.data(), std::ssize(padded));
  std::copy_n(padded.begin(), values.size(), values.begin());
}

}  // namespace psgd
