#pragma once

#include <complex>
#include <memory>
#include <span>
#include <vector>

namespace psgd {

/// Discrete Fourier transforms of any length; those with small factors are fast.
class Fourier {
 public:
  using Spectrum = std::vector<std::complex<double>>;

  Fourier();
  ~Fourier();
  Fourier(const Fourier&) = delete;
  Fourier& operator=(const Fourier&) = delete;

  /// Of a row-major image.
  Spectrum forward(std::span<const double> image, std::size_t columns);
  /// The real part of the inverse.
  std::vector<double> inverse(Spectrum spectrum, std::size_t columns);

  /// Multiplies the frequencies 0 to n/2 of `values`, padded with zeros to an even length n, by
  /// `gains`.
  void filter(std::span<double> values, std::span<const double> gains);

 private:
  struct Plans;
  void transform(Spectrum& values, std::size_t columns, bool is_inverse);

  std::unique_ptr<Plans> plans_;
};

}  // namespace psgd
