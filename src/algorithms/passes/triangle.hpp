#pragma once

#include <span>
#include <vector>

#include "numerics/vector.hpp"

namespace psgd {

/// The factor R of [A | b] = Q R, built row by row with Householder reflections. It has all that a
/// least-squares problem needs, and the factors of two shards merge into that of both. Unlike AᵀA,
/// it does not square the condition number.
class Triangle {
 public:
  explicit Triangle(std::size_t unknowns = 0);

  /// Zeros, for a row of A and then its b. It must be filled before the next call.
  std::span<double> new_row();
  /// Must follow the last row.
  void finish();

  [[nodiscard]] std::size_t unknowns() const { return width_ - 1; }
  /// All of row k, which is zero before column k.
  [[nodiscard]] std::span<const double> row(std::size_t k) const {
    return factor_.as<double>().subspan(k * stride_, width_);
  }

  /// The rows that are not zero: each one's index, and its values from there on.
  [[nodiscard]] Vector packed() const;
  /// Merges another factor; into an empty one, exactly.
  void add_packed(View other);

 private:
  std::size_t width_;
  std::size_t stride_;
  Vector factor_;
  Vector waiting_;  ///< rows that are reflected together
  std::size_t waiting_count_ = 0;
  std::vector<double> column_squares_;
  bool is_empty_ = true;
};

}  // namespace psgd
