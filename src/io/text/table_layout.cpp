#include "text/table_layout.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "text/decimal_mark.hpp"
#include "text/header.hpp"

namespace psgd {
namespace {

using Content = TableLayout::Content;

std::vector<Content> find_contents(const Head& head, const TableHints& hints) {
  std::vector<Content> contents(head.body.front()->cells.size());
  for (std::size_t column = 0; column < contents.size(); ++column) {
    std::size_t numbers = 0;
    std::size_t words = 0;
    for (const HeadRow* row : head.body) {
      if (!hints.marks_missing(row->cells[column]))
        ++(is_number(row->cells[column]) ? numbers : words);
    }
    contents[column] = numbers + words == 0 ? Content::nothing
                       : words > numbers    ? Content::text
                                            : Content::numbers;
  }
  return contents;
}

bool is_libsvm_row(const HeadRow& row) {
  const auto is_pair = [](std::string_view cell) {
    const std::size_t colon = cell.find(':');
    return colon != std::string_view::npos &&
           (parse_count(cell.substr(0, colon)) || cell.starts_with("qid:")) &&
           parse_number(cell.substr(colon + 1), Decimal::point) &&
           cell.find(',') == std::string_view::npos;
  };
  const auto end = std::ranges::find_if(
      row.cells, [](const std::string& cell) { return cell.starts_with('#'); });
  // A time of day looks like a pair too, but a date stands before it.
  return !row.is_comment && end - row.cells.begin() >= 2 &&
         row.cells[0].find_first_of(";|/") == std::string::npos &&
         row.cells[0].find('-', 1) >= row.cells[0].find_first_of("eE") &&
         std::all_of(row.cells.begin() + 1, end, is_pair);
}

std::optional<TableLayout> sniff_libsvm(const Source& source) {
  const Head head = read_head(source, ' ');
  const auto is_data = [](const HeadRow& row) {
    return is_libsvm_row(row) ||
           (!row.is_comment && row.cells.size() == 1 && is_number(row.cells[0]));
  };
  if (std::ranges::none_of(head.rows, is_libsvm_row) ||
      2 * std::ranges::count_if(head.rows, is_data) <=
          std::ranges::count(head.rows, false, &HeadRow::is_comment))
    return std::nullopt;
  TableLayout layout{
      .is_libsvm = true, .delimiter = ' ', .decimal = Decimal::point, .data = head.start};
  for (const HeadRow& row : head.rows) {
    if (row.is_comment) continue;
    if (is_data(row) || is_number(row.cells[0])) break;
    layout.data = row.next;
  }
  return layout;
}

void study_rows(std::span<const HeadRow> rows, TableLayout& layout) {
  for (const HeadRow& row : rows) {
    if (row.is_comment) continue;
    const char first = row.cells[0].c_str()[0];
    if (first != '#') (is_digit(first) ? layout.has_digit_first : layout.has_other_first) = true;
    // A column that is empty in the body may have begun with a value.
    for (std::size_t k = 0; k < std::min(row.cells.size(), layout.columns.size()); ++k) {
      if (layout.columns[k] == Content::nothing && !row.cells[k].empty())
        layout.columns[k] = Content::numbers;
    }
  }
  while (layout.columns.size() > 1 && layout.columns.back() == Content::nothing &&
         layout.is_padding(layout.columns.size() - 1)) {
    layout.columns.pop_back();
    if (!layout.names.empty()) layout.names.pop_back();
  }
}

Error no_rows(const Head& head) {
  return input_error("{}: there are no rows of data in this file{}", head.label,
                     std::ranges::any_of(head.rows, &HeadRow::is_comment)
                         ? "; if lines that begin with # are data, set problem.comments = false"
                         : "");
}

}  // namespace

bool TableHints::marks_missing(std::string_view cell) const {
  return (is_missing_word(cell) && std::ranges::count(kept_words, cell) == 0) ||
         std::ranges::count(missing_words, cell) != 0;
}

std::string name_key(std::string_view name) {
  std::string key;
  if (name.starts_with('#')) name.remove_prefix(1);
  for (const char c : lower_case(trim(name))) {
    const bool is_gap = c == ' ' || c == '_' || c == '\n';
    if (!is_gap || !key.ends_with(' ')) key += is_gap ? ' ' : c;
  }
  return key;
}

TableLayout sniff_table(const Source& source, const TableHints& hints) {
  const ReadOptions& given = source.reading;
  if (const auto libsvm = given.delimiter ? std::nullopt : sniff_libsvm(source)) return *libsvm;
  const Head head = best_head(source, hints);
  if (head.body.empty()) throw no_rows(head);
  TableLayout layout{.delimiter = head.delimiter, .columns = find_contents(head, hints)};
  const auto rows = find_header(head, given, hints, layout);
  if (rows.empty() || (std::ranges::count(rows, false, &HeadRow::is_comment) == 1 &&
                       layout.names.empty() && std::ranges::none_of(rows[0].cells, is_number)))
    throw no_rows(head);
  study_rows(rows, layout);
  for (std::size_t column = 0; column < layout.columns.size(); ++column)
    layout.marks.push_back(find_marks(rows, column, head.delimiter));
  return layout;
}

}  // namespace psgd
