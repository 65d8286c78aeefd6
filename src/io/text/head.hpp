#pragma once

#include <span>

#include "text/table_layout.hpp"

namespace psgd {

struct HeadRow {
  LinePlace place;
  LinePlace next;  ///< of the line after it
  std::vector<std::string> cells;
  bool is_comment = false;  ///< its cells then lack the `#`
  bool is_quoted = false;   ///< in its first cell
};

/// The first rows of a table that are not empty, from which its layout is read.
struct Head {
  std::string label;
  char delimiter = ',';
  LinePlace start;  ///< after the lines that the job skips
  std::vector<HeadRow> rows;
  /// The rows that are surely data: those of the later half with the commonest number of cells.
  std::vector<const HeadRow*> body;

  /// The error for a row that can be read in two ways; `choice` names the key that decides.
  [[nodiscard]] Error doubt(const HeadRow& row, std::string_view choice) const;
};

Head read_head(const Source& source, char delimiter);

/// Under the job's delimiter, or the one that makes the most cells numbers.
Head best_head(const Source& source, const TableHints& hints);

}  // namespace psgd
