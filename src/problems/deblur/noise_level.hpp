#pragma once

#include <map>
#include <vector>

#include "numerics/array.hpp"
#include "numerics/fourier.hpp"

namespace psgd {

/// At the frequencies that the kernel removes, a blurred image holds only noise.
class NoiseMeter {
 public:
  explicit NoiseMeter(const Array& kernel) : kernel_(kernel) {}

  /// `tile` is rows × columns × channels.
  void add(const std::vector<double>& tile, const Shape& shape);

  /// Their ratio is the variance of one value.
  double power = 0;
  double count = 0;

 private:
  const std::vector<std::size_t>& quiet_frequencies(std::size_t rows, std::size_t columns);

  const Array& kernel_;
  Fourier fourier_;
  std::map<Shape, std::vector<std::size_t>> quiet_;
};

}  // namespace psgd
