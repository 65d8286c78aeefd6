#pragma once

#include <span>

#include "numerics/vector.hpp"
#include "projection/geometry.hpp"

namespace psgd {

/// A A* for one narrow beam. Only rays that come within two pixels of each other overlap, so it is
/// banded, and gives ‖A* w‖² without a pass over the image.
class Gram {
 public:
  Gram(const Beam& beam, std::size_t size, Precision precision);

  /// `w` is in the order of the detectors.
  [[nodiscard]] double square(std::span<const double> w) const;
  [[nodiscard]] std::size_t bands() const { return bands_; }

 private:
  std::size_t bands_;
  std::vector<double> overlaps_;  ///< of each detector with itself and the next few
};

}  // namespace psgd
