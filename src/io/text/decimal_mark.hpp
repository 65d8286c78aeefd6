#pragma once

#include "text/head.hpp"

namespace psgd {

/// Sets the decimal mark from the numbers in `rows`, and whether the other mark groups thousands.
/// Throws if they can be read in two ways.
void find_decimal_mark(const Head& head, std::span<const HeadRow> rows, TableLayout& layout);

}  // namespace psgd
