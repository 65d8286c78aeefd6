#include "text/header.hpp"

#include <algorithm>
#include <set>

#include "text/number_names.hpp"

namespace psgd {
namespace {

using Content = TableLayout::Content;
using Rows = std::span<const HeadRow>;

/// Such as "<0.1" or "1.5x": a reading with a fault, rather than a name.
bool is_like_number(std::string_view cell) {
  return is_number(cell) || (std::ranges::any_of(cell, is_digit) && !is_letter(cell[0]) &&
                             std::ranges::count_if(cell, is_letter) <= 1);
}

class Judge {
 public:
  Judge(const Head& head, const TableHints& hints, const std::vector<Content>& columns)
      : head_(head), hints_(hints), columns_(columns) {}

  [[nodiscard]] bool fits(const HeadRow& row) const {
    for (std::size_t k = row.cells.size(); k < columns_.size(); ++k) {
      if (columns_[k] != Content::nothing) return false;
    }
    for (std::size_t k = columns_.size(); k < row.cells.size(); ++k) {
      if (!row.cells[k].empty()) return false;
    }
    return true;
  }

  [[nodiscard]] bool has_wanted_name(const HeadRow& row) const {
    return std::ranges::any_of(row.cells, [&](const std::string& cell) {
      return std::ranges::any_of(
          hints_.names, [&](const std::string& name) { return name_key(name) == name_key(cell); });
    });
  }

  /// The empty cells above columns that hold something, other than the first.
  [[nodiscard]] std::size_t gaps(const HeadRow& row) const {
    std::size_t count = 0;
    for (std::size_t k = 1; k < std::min(row.cells.size(), columns_.size()); ++k)
      count += row.cells[k].empty() && columns_[k] != Content::nothing ? 1 : 0;
    return count;
  }

  /// A row with as many numbers as words is never passed over: it is data, perhaps with a fault.
  [[nodiscard]] Role role_of(const HeadRow& row, bool is_below_names) const {
    const bool is_fitting = fits(row);
    std::size_t numbers = 0;
    std::size_t words = 0;
    for (std::size_t k = 0; k < row.cells.size(); ++k) {
      const bool counts = !is_fitting || (k < columns_.size() && columns_[k] == Content::numbers);
      const std::string& cell = row.cells[k];
      if (!counts || hints_.marks_missing(cell)) continue;
      // Among units, 1 and signs such as % are words, and any other number makes the row data.
      if (is_below_names && is_fitting && is_number(cell) && cell != "1") return Role::data;
      if (is_like_number(cell)) {
        ++numbers;
      } else if (is_below_names || std::ranges::any_of(cell, is_letter)) {
        ++words;
      }
    }
    const bool is_labelled = !is_below_names && !is_number(row.cells[0]) && words > 0;  // "Run,5"
    const bool is_wordy = words > numbers || (words == numbers && is_labelled);
    if (!is_fitting) return is_wordy ? Role::title : Role::data;
    const auto filled = static_cast<std::size_t>(
        std::ranges::count_if(columns_, [](Content own) { return own != Content::nothing; }));
    if (2 * gaps(row) >= filled && is_wordy) return Role::title;
    if (words > numbers || (!is_below_names && names_categories(row))) return Role::names;
    return is_below_names || row.is_comment ? Role::data : role_of_numbers(head_, row, columns_);
  }

 private:
  /// Above nothing but text, names are the words that no column repeats, though it repeats others.
  [[nodiscard]] bool names_categories(const HeadRow& row) const {
    if (&row != head_.rows.data() || head_.rows.size() < 10 ||
        std::ranges::count(columns_, Content::numbers) > 0)
      return false;
    std::size_t repeating = 0;
    for (std::size_t k = 0; k < std::min(row.cells.size(), columns_.size()); ++k) {
      std::set<std::string_view> seen;
      for (const HeadRow& below : std::span(head_.rows).subspan(1)) {
        if (k < below.cells.size()) seen.insert(below.cells[k]);
      }
      if (seen.contains(row.cells[k])) return false;
      repeating += 2 * seen.size() < head_.rows.size() ? 1 : 0;
    }
    return repeating >= 2;
  }

  const Head& head_;
  const TableHints& hints_;
  const std::vector<Content>& columns_;
};

/// R writes no name for its column of row names.
bool lacks_only_a_corner(const Head& head, const HeadRow& row, Rows data, const Judge& judge,
                         const ReadOptions& given, const TableLayout& layout) {
  if (row.cells.size() + 1 != layout.columns.size() || row.is_comment || given.header == false)
    return false;
  const bool has_row_numbers = is_numbered(data);
  if (judge.has_wanted_name(row) || given.header == true ||
      (row.is_quoted && data[0].is_quoted &&
       (has_row_numbers || layout.columns[0] == Content::text)))
    return true;
  if (!has_row_numbers || data.size() < 3) return false;
  throw head.doubt(row,
                   "this may be a title, or a header that has no name for a first column of row "
                   "numbers; set problem.header to false or true");
}

}  // namespace

std::span<const HeadRow> find_header(const Head& head, const ReadOptions& given,
                                     const TableHints& hints, TableLayout& layout) {
  const Judge judge(head, hints, layout.columns);
  const HeadRow* header = nullptr;
  bool is_settled = false;  // by the job's word, so that later rows of words are units
  layout.data = head.start;
  Rows rows = head.rows;
  for (; !rows.empty(); rows = rows.subspan(1)) {
    const HeadRow& row = rows[0];
    const bool has_names = header != nullptr && !header->is_comment;
    Role role = judge.role_of(row, has_names);
    const bool is_below_short_names = role == Role::data && &row != head.rows.data() &&
                                      (&row - 1)->cells.size() + 1 == row.cells.size() &&
                                      !(&row - 1)->is_comment;
    const bool is_named =
        !is_settled && judge.fits(row) && given.header != false &&
        (judge.has_wanted_name(row) ||
         (given.header == true && role != Role::title && !row.is_comment && !is_below_short_names));
    if (is_named) role = Role::names;
    if (given.header == false && role != Role::title) role = Role::data;
    if (row.is_comment &&
        (role != Role::names || has_names || (row.cells.size() == 1 && !is_named)))
      continue;
    if (role == Role::data) break;
    if (role == Role::names_or_data) {
      throw head.doubt(row,
                       "these numbers may name the columns, or be data; set problem.header "
                       "to true or false");
    }
    // Of two rows of words, the one with more gaps is more likely that of units.
    if (role == Role::names &&
        (is_named || (!is_settled && (!has_names || judge.gaps(row) <= judge.gaps(*header)))))
      header = &row;
    is_settled = is_settled || (is_named && !row.is_comment);
    layout.data = row.next;
  }
  if (header != nullptr) layout.names = header->cells;
  if ((header == nullptr || header->is_comment) && !rows.empty() &&
      rows.size() < head.rows.size()) {
    const HeadRow& above = head.rows[head.rows.size() - rows.size() - 1];
    if (lacks_only_a_corner(head, above, rows, judge, given, layout)) {
      header = &above;
      layout.names = above.cells;
      layout.names.insert(layout.names.begin(), "");
    }
  }
  if (header != nullptr) {
    layout.names.resize(layout.columns.size());
    layout.header_line = header->place.line;
  }
  return rows;
}

}  // namespace psgd
