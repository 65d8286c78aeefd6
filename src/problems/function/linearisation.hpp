#pragma once

#include <array>

#include "function/shard.hpp"

namespace psgd {

/// The values and the derivative of some equations. A call of the model costs much, so it keeps
/// what it has found until x changes.
class Linearisation {
 public:
  /// `rows` has so many equations, of which the first is the shard's `first`.
  Linearisation(const FunctionShard& shard, FunctionRows& rows, std::size_t first,
                std::size_t count)
      : shard_(shard), rows_(rows), first_(first), count_(count * shard.width) {}

  bool is_rough = false;

  /// Valid until the next call.
  std::span<const double> values(View x);
  /// F'(x), by rows.
  std::span<const double> matrix(View x);
  /// out += F'(x)* w, where w is zero but for these values, which begin at `offset`.
  void add_adjoint(View x, std::size_t offset, std::span<const double> w, MutableView out);

  /// Throws for the equation of the first of these that is not finite; each value has `each`.
  void require_finite(std::span<const double> numbers, std::size_t each = 1) const;

 private:
  struct Known {
    std::vector<double> x;
    std::vector<double> numbers;
    bool is_rough = false;
  };

  /// Null unless it is at `point_`.
  const Known* known_matrix();
  void move_to(View x);
  void differentiate(std::span<double> matrix);

  const FunctionShard& shard_;
  FunctionRows& rows_;
  std::size_t first_;
  std::size_t count_;

  std::vector<double> point_;
  Known values_;
  Precision precision_ = Precision::f64;
  /// The newer first. A method that has rejected a trial comes back to the older.
  std::array<Known, 2> matrices_;
};

}  // namespace psgd
