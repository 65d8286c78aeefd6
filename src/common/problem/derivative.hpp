#pragma once

#include <optional>
#include <vector>

#include "problem/problem.hpp"

// What can be learnt about F' from F and F'* alone.
namespace psgd {

Vector random_vector(Precision precision, std::size_t size, std::uint64_t stream);

/// F_i'(x) v by central differences of width `h`; nothing where F_i cannot be evaluated.
std::optional<std::vector<double>> apply_derivative(Evaluator& evaluator, std::size_t i, View x,
                                                    View v, double h);

/// ‖F_i'(x)‖² in the weighted norm, by power iteration.
double equation_norm_square(Evaluator& evaluator, std::size_t i, View x);

/// The same for all equations as one; with `units`, after each column is multiplied by its own.
double whole_norm_square(Evaluator& evaluator, View x, Collective& collective, View units = {});

}  // namespace psgd
