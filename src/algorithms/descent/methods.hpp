#pragma once

#include "passes/pass_solver.hpp"

// Least squares with many unknowns. With noise, both methods regularise by stopping early.
namespace psgd {

/// Conjugate gradients on the normal equations, for a matrix without bounds.
PassStyle cg_style();
/// Limited-memory BFGS, projected onto the bounds.
PassStyle lbfgs_style();

/// What that runs on a convex loss.
std::unique_ptr<PassSolver> loss_descent(const Fit& fit);

inline Method cg_method() { return method_of(cg_style()); }
inline Method lbfgs_method() { return method_of(lbfgs_style()); }

}  // namespace psgd
