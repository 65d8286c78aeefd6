#pragma once

#include <array>
#include <vector>

#include "numerics/vector.hpp"

namespace psgd {

/// A real box that is filtered in place by vectorised Fourier transforms. Eigen's are scalar, and
/// FFTW would bring its licence. What wraps around the box is of no use: it may change its sign.
///
/// The upper and lower half of the rows serve as real and imaginary parts, which makes the
/// convolution along that axis a right-angle one (Crandall and Fagin, 1994). The frequencies stay
/// in the order in which decimation leaves them, since they are only multiplied.
class Transform {
 public:
  /// With room for so many planes, rows and columns.
  Transform(const Shape& least, Precision precision);

  [[nodiscard]] MutableView line(std::size_t plane, std::size_t row) {
    const std::size_t half = axes[1].size;
    const std::size_t first = (row / half * lines + plane * half + row % half) * stride;
    return values[{first, first + axes[2].size}];
  }

  /// The present values become the kernel, with its origin at their first.
  void keep_as_filter();
  void filter(bool is_adjoint);

  // For the kernels.

  /// So many lines are transformed along their length at once, and no vector is longer.
  static constexpr std::size_t band = 16;
  struct Axis {
    std::size_t size = 1;
    std::vector<std::size_t> radices;
    Vector roots;  ///< of unity, as pairs of real and imaginary part
  };
  std::array<Axis, 3> axes;
  std::size_t lines;   ///< of each half, in whole bands
  std::size_t stride;  ///< between them
  Vector twists;       ///< for each row of a half, as pairs
  Vector values;
  Vector spectrum;  ///< of the kernel, band by band
  Vector scratch;
};

}  // namespace psgd
