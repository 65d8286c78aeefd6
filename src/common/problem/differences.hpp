#pragma once

#include <functional>
#include <vector>

#include "problem/description.hpp"

namespace psgd {

/// The columns of a derivative, from values of the function alone.
class Differences {
 public:
  /// Beyond so many unknowns a model needs a derivative of its own.
  static constexpr std::size_t most_unknowns = 1000;

  /// Fills its argument with the values at the point. Returns false where it cannot.
  using Function = std::function<bool(std::span<double>)>;

  /// It moves `point` within the bounds, and leaves it as it was. `centre` has the values there,
  /// and `precision` is that of the function's own arithmetic.
  Differences(const Description& description, std::span<double> point,
              std::span<const double> centre, Function function,
              Precision precision = Precision::f64);

  /// To about ten digits, mostly in two evaluations. Empty where the function fails on both sides.
  /// It is valid until the next call.
  std::span<const double> column(std::size_t k);
  /// Mostly in one evaluation, and then to seven digits at best.
  std::span<const double> rough_column(std::size_t k);

 private:
  [[nodiscard]] bool bends() const;
  double sample(std::size_t k, double place, std::vector<double>& out);

  const Description& description_;
  std::span<double> point_;
  std::span<const double> centre_;
  Function function_;
  double coarseness_;  ///< by which the widths exceed those for double precision
  std::vector<double> above_;
  std::vector<double> below_;
};

}  // namespace psgd
