#pragma once

#include "passes/fit.hpp"

namespace psgd {

/// The columns' norms, by which a method scales the unknowns to be free of their units. Empty if
/// they lie within a factor of ten: scaling then gains little, and would lose the least norm.
inline VectorXd units_of_columns(const VectorXd& squares) {
  const double largest = squares.maxCoeff();
  if (!std::isfinite(largest))
    throw solver_error("the squares of the derivative overflow; choose other units");
  const VectorXd filled = (squares.array() > 0).select(squares, largest);
  return 100 * filled.minCoeff() >= largest ? VectorXd() : filled.cwiseSqrt();
}

}  // namespace psgd
