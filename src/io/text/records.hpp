#pragma once

#include "text/table_layout.hpp"

namespace psgd {

/// What became of the lines below a table's header.
struct LineCounts {
  std::uint64_t rows = 0;
  std::uint64_t comments = 0;
  std::uint64_t empty = 0;
};

/// The records of a text table. It passes over comments and empty rows, and counts them.
class RecordReader {
 public:
  RecordReader(const Source& source, const TableLayout& layout, const TableHints& hints);

  /// A line, joined with those that a quoted cell runs over; valid until the next call. Nothing if
  /// no record begins before the offset `end`.
  std::optional<std::string_view> next(std::uint64_t end = UINT64_MAX);

  LineReader lines;
  LineCounts counts;

 private:
  [[nodiscard]] bool is_empty(std::string_view line) const;
  bool is_comment(std::string_view line);
  std::string_view joined(std::string_view line, bool may_read_on);

  const TableLayout& layout_;
  const TableHints& hints_;
  std::optional<bool> has_comments_;
  std::vector<std::string_view> cells_;
  std::string spill_;
};

/// One line for the user: how a file was read, and what became of each of its lines.
std::string describe_dialect(const Source& source, const TableLayout& layout,
                             const LineCounts& counts);

}  // namespace psgd
