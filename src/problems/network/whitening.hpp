#pragma once

#include <vector>

#include "base/collective.hpp"
#include "numerics/row_matrix.hpp"

namespace psgd {

/// Decorrelates the columns of centred, dense rows in place, and returns the symmetric matrix that
/// did it. Sensors that move together would otherwise need thousands of epochs. `training` are this
/// shard's rows among `count`. Directions in which the columns are exactly dependent become zero.
std::vector<double> whiten(RowMatrix& rows, const std::vector<std::uint32_t>& training,
                           double count, Collective& collective);

}  // namespace psgd
