#pragma once

#include "text/head.hpp"

namespace psgd {

/// What a row at the top of a table is.
enum class Role : std::uint8_t { title, names, data, names_or_data };

/// For a row that is mostly numbers, which may still name the columns: pandas' 0, 1, 2, years or
/// wavelengths. `row` is one of the head's.
Role role_of_numbers(const Head& head, const HeadRow& row,
                     const std::vector<TableLayout::Content>& columns);

/// Whether the first column counts the rows, from 0 or 1.
bool is_numbered(std::span<const HeadRow> rows);

}  // namespace psgd
