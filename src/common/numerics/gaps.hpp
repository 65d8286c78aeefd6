#pragma once

#include "numerics/vector.hpp"

// Not-a-number marks a value that is left out.
namespace psgd {

std::size_t count_gaps(View values);

/// Zeroes `values` wherever `data` has a gap.
void zero_at_gaps(View data, MutableView values);

/// Interpolates the gaps of a row-major array along one axis. A line with no value stays as it is.
void fill_gaps(MutableView values, const Shape& shape, std::size_t axis);

}  // namespace psgd
