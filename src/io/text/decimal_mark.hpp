#pragma once

#include "text/head.hpp"

namespace psgd {

/// What the first rows of a column show of the point and of the comma.
ColumnMarks find_marks(std::span<const HeadRow> rows, std::size_t column, char delimiter);

/// Sets the decimal mark, and whether the other mark groups thousands. Only the columns that are
/// read as numbers count. Throws if they allow two readings.
void choose_decimal_mark(const Source& source, const std::vector<std::size_t>& columns,
                         TableLayout& layout);

}  // namespace psgd
