#pragma once

#include "passes/fit.hpp"
#include "passes/triangle.hpp"

namespace psgd {

/// A sum over all equations at one vector. With r = F(x) − y and J = F'(x), weighted:
struct Pass {
  enum class Kind : std::uint8_t {
    gradient,        ///< ‖r‖² and Jᵀ r
    normal_product,  ///< for a matrix, ‖A v‖² and Aᵀ A v
    column_squares,  ///< of J
    factor,          ///< ‖r‖², and the triangle of [J | −r]
    residuals,       ///< a sample of −r, unweighted, as pairs of equation and value
  };

  Kind kind = Kind::gradient;
  /// A value that is not finite gives an infinite residual, and does not end the run.
  bool tolerant = false;
  /// A gradient leaves out a part of the values, and sums their squares apart.
  bool holds_out = false;
  /// If not empty, a gradient takes r at this point, and J at x.
  std::vector<double> probe;
  /// Half the digits of J will do.
  bool is_rough = false;

  void fields(auto&& each) { each(kind, tolerant, holds_out, probe, is_rough); }
};

struct Sums {
  Measurement total;
  VectorXd vector;
  Triangle factor;

  [[nodiscard]] double square() const { return total.weighted_square; }
  [[nodiscard]] double held_square() const { return total.sums.at(0); }
  [[nodiscard]] double held_values() const { return total.sums.at(1); }
};

/// The workers' half. A reply is a Measurement, with the vector on the footprint or the packed
/// triangle as its payload.
std::unique_ptr<TaskRunner> pass_runner(Workspace& workspace, const FitOptions& options);

}  // namespace psgd
