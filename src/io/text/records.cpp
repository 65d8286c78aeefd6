#include "text/records.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace psgd {

using Content = TableLayout::Content;

RecordReader::RecordReader(const Source& source, const TableLayout& layout, const TableHints& hints)
    : lines(source), layout_(layout), hints_(hints), has_comments_(source.reading.comments) {
  lines.seek(layout.data);
}

bool RecordReader::is_empty(std::string_view line) const {
  const auto is_filler = [&](char c) {
    return c == ' ' || c == '\t' || c == layout_.delimiter || c == '"' || c == '\x1A';
  };
  if (!std::ranges::all_of(line, is_filler)) return false;
  // pandas writes "" for a missing value that is alone on its line.
  if (layout_.columns.size() == 1) return !hints_.keeps_empty_rows && line != R"("")";
  if (!hints_.keeps_empty_rows || layout_.is_libsvm) return true;
  return std::ranges::none_of(
      line, [&](char c) { return c == '"' || (c == layout_.delimiter && c != ' '); });
}

bool RecordReader::is_comment(std::string_view line) {
  if (line.starts_with(' ')) line = trim(line);
  if (!line.starts_with('#')) return false;
  if (has_comments_) return *has_comments_;
  const char second = line.size() > 1 ? line[1] : ' ';
  if (starts_with_error_cell(line)) return false;
  const bool has_names = !layout_.is_libsvm && layout_.columns[0] == Content::text;
  if (!has_names && (layout_.is_libsvm || hints_.is_array || !is_digit(second))) return true;

  // Here the # may belong to a name, if the rest of the line is a row.
  split_cells(line, layout_.delimiter, cells_);
  if (!has_names && !is_spelt_whole(cells_[0].substr(1))) return true;
  if (cells_.size() < layout_.columns.size() || cells_[0] == "#") return second == ' ';
  for (std::size_t k = 1; k < layout_.columns.size(); ++k) {
    if (layout_.columns[k] == Content::numbers && !is_number(cells_[k]) &&
        !hints_.marks_missing(cells_[k]))
      return second == ' ';
  }
  if (second != ' ' && !layout_.has_digit_first && !layout_.has_other_first) return false;
  const bool is_like_others =
      is_digit(trim(line.substr(1))[0]) ? layout_.has_digit_first : layout_.has_other_first;
  if (second == ' ' && is_like_others) return true;
  throw lines.error(
      fmt::format("\"{}\" may be a row's name, or begin a row that is commented out; set "
                  "problem.comments to false or true",
                  excerpt(cells_[0])));
}

std::string_view RecordReader::joined(std::string_view line, bool may_read_on) {
  if (line.find('"') == std::string_view::npos || split_cells(line, layout_.delimiter, cells_))
    return line;
  const Error unclosed = lines.error("a quote opens here and never closes; close it, or remove it");
  spill_ = line;
  for (int count = 0; !split_cells(spill_, layout_.delimiter, cells_); ++count) {
    const auto more = may_read_on && count <= 200 ? lines.next() : std::nullopt;
    if (!more) throw Error(unclosed);
    spill_.append("\n").append(*more);
  }
  return spill_;
}

std::optional<std::string_view> RecordReader::next(std::uint64_t end) {
  while (lines.place().offset < end) {
    const auto line = lines.next();
    if (!line) break;
    if (is_empty(*line)) {
      ++counts.empty;
    } else if (is_comment(*line)) {
      ++counts.comments;
    } else {
      ++counts.rows;
      return joined(*line, end == UINT64_MAX);  // another rank may have begun inside the cell
    }
  }
  return std::nullopt;
}

std::string describe_dialect(const Source& source, const TableLayout& layout,
                             const LineCounts& counts) {
  std::vector<std::string> parts;
  if (layout.is_libsvm) {
    parts.emplace_back("LIBSVM text");
  } else {
    parts = {
        layout.columns.size() == 1 ? "one column" : "delimiter " + delimiter_name(layout.delimiter),
        layout.decimal == Decimal::either  ? "no decimal mark seen"
        : layout.decimal == Decimal::point ? "decimal point"
                                           : "decimal comma",
        layout.names.empty() ? "no header" : fmt::format("header on line {}", layout.header_line)};
  }
  parts.push_back(counted(counts.rows, "row"));
  std::vector<std::string> skipped;
  const std::uint64_t above = layout.data.line - 1 - (layout.names.empty() ? 0 : 1);
  if (above > 0) skipped.push_back(counted(above, "line") + " above the data");
  if (counts.comments > 0) skipped.push_back(counted(counts.comments, "comment"));
  if (counts.empty > 0) skipped.push_back(counted(counts.empty, "empty row"));
  for (std::size_t k = 0; k < layout.names.size(); ++k) {
    if (layout.is_padding(k) && layout.columns[k] != Content::nothing)
      skipped.push_back(fmt::format("the unnamed column {}", k + 1));
  }
  return fmt::format("{}: {}; skipped: {}", source.label(), listed(parts), listed(skipped));
}

}  // namespace psgd
