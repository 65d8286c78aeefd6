#pragma once

#include "text/head.hpp"

namespace psgd {

/// Sets the names and the place where the data begins, given what the columns hold. Returns the
/// rows from there on, of which the first is no comment. Throws if a row may be names or data.
std::span<const HeadRow> find_header(const Head& head, const ReadOptions& given,
                                     const TableHints& hints, TableLayout& layout);

}  // namespace psgd
