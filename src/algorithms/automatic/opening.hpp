#pragma once

#include "passes/pass_solver.hpp"

namespace psgd {

/// The row steps of `plan`, for as long as they win: they give way when the square of their
/// residual does not halve within `window` steps, when they stall, or when the model fails.
std::unique_ptr<Stage> opening_steps(const ServerContext& server, const Plan& plan, double window);

}  // namespace psgd
