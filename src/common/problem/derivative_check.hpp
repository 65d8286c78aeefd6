#pragma once

#include <optional>
#include <string>

#include "problem/problem.hpp"

namespace psgd {

/// Compares F_i'* with finite differences of F_i, near the start, on a sample of the equations.
struct DerivativeCheck {
  /// The largest relative errors: of ⟨F' v, w⟩ against ⟨v, F'* w⟩, and of single entries of F'* w.
  double adjoint_error = 0;
  double entry_error = 0;
  std::size_t equations = 0;
  std::size_t unevaluable = 0;
  std::optional<std::string> fault;  ///< the worst entry, if it is wrong

  double norm = 0;  ///< an estimate of C
  double eta = 0;

  static constexpr double tolerance = 1e-5;
};

/// Near the start, but off it: at a start of zeros many a wrong derivative is right.
Vector probe_point(const Problem& problem);

/// The worst entry of one equation's adjoint, if the relative error at x is above `tolerance`.
std::optional<std::string> adjoint_fault(Evaluator& evaluator, std::size_t i, const Vector& x,
                                         double tolerance);

/// The problem must be in double precision.
DerivativeCheck check_derivatives(const Problem& problem);

}  // namespace psgd
