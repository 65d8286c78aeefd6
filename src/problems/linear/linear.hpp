#pragma once

#include <memory>

#include "numerics/row_matrix.hpp"
#include "options/job.hpp"
#include "problem/problem.hpp"

namespace psgd {

/// A x = y. An equation is `block` consecutive rows; `rows` and `rhs` are those of this shard.
std::unique_ptr<Problem> make_linear(RowMatrix rows, const std::vector<double>& rhs,
                                     std::size_t all_rows, std::size_t block,
                                     Collective& collective);

std::unique_ptr<Problem> load_linear(Job& job, Collective& collective);

}  // namespace psgd
