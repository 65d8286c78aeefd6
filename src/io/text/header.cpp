#include "text/header.hpp"

#include <algorithm>

namespace psgd {
namespace {

using Content = TableLayout::Content;
using Rows = std::span<const HeadRow>;

enum class Role : std::uint8_t { title, names, data, names_or_data };

/// The cells as numbers, but for a first one that is none; empty unless they rise.
std::vector<double> rising_numbers(const HeadRow& row) {
  std::vector<double> values;
  for (const std::string& cell : row.cells) {
    const auto number = parse_number(cell, Decimal::either);
    if (!number && &cell == row.cells.data()) continue;
    if (!number || (!values.empty() && !(*number > values.back()))) return {};
    values.push_back(*number);
  }
  return values;
}

/// The step by which a row counts up in whole numbers, or 0.
double counting_step(const HeadRow& row) {
  const std::vector<double> values = rising_numbers(row);
  if (values.size() < 2) return 0;
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (!parse_count(row.cells[row.cells.size() - values.size() + k]) ||
        values[k] != values[0] + static_cast<double>(k) * (values[1] - values[0]))
      return 0;
  }
  return values[1] - values[0];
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
      if (counts && !hints_.marks_missing(row.cells[k]))
        ++(is_number(row.cells[k]) ? numbers : words);
    }
    const bool is_labelled = !is_below_names && !is_number(row.cells[0]) && words > 0;  // "Run,5"
    if (!is_fitting)
      return words > numbers || (words == numbers && is_labelled) ? Role::title : Role::data;
    const auto filled = static_cast<std::size_t>(
        std::ranges::count_if(columns_, [](Content own) { return own != Content::nothing; }));
    if (2 * gaps(row) >= filled && (words > numbers || (words == numbers && is_labelled)))
      return Role::title;
    if (words > numbers) return Role::names;
    return is_below_names || row.is_comment ? Role::data : role_of_numbers(row);
  }

  /// Whether the first column counts the rows, from 0 or 1.
  [[nodiscard]] static bool is_numbered(Rows rows) {
    const auto first = parse_count(rows[0].cells[0]);
    for (std::size_t k = 0; k < rows.size() && first; ++k) {
      if (parse_count(rows[k].cells[0]) != *first + k) return false;
    }
    return first && *first <= 1;
  }

 private:
  /// Columns may be named by rising numbers: pandas' 0, 1, 2, years, wavelengths.
  [[nodiscard]] Role role_of_numbers(const HeadRow& row) const {
    const Rows below(&row + 1, head_.rows.data() + head_.rows.size());
    const std::vector<double> values = rising_numbers(row);
    if (values.empty() || below.empty()) return Role::data;
    const double step = counting_step(row);
    const bool is_pandas = values[0] == 0 && (step == 1 || values.size() == 1);
    const bool is_usual = is_pandas || (values[0] >= 1000 && step > 0);
    // Above a column of row names, a word or an empty corner goes with names for the others.
    if (values.size() < row.cells.size() && !hints_.marks_missing(below[0].cells[0]) &&
        (row.cells[0].empty() ? is_usual || is_numbered(below) || columns_[0] == Content::text
                              : columns_[0] == Content::numbers && values.size() >= 3 &&
                                    (step > 0 || none_rises(below))))
      return Role::names;
    // By chance, eight numbers rise once in 40,000 rows.
    if (step == 0)
      return values.size() >= 8 && none_rises(below) ? Role::names_or_data : Role::data;
    if (values.size() == 2) {
      const bool goes_on = parse_number(below[0].cells[0], Decimal::either) == values[0] + 1;
      return is_usual && step == 1 && !goes_on && below.size() >= 3 ? Role::names_or_data
                                                                    : Role::data;
    }
    if (counting_step(below[0]) > 0) return Role::data;
    if (!stands_apart(row)) return is_usual && below.size() >= 3 ? Role::names_or_data : Role::data;
    return is_usual ? Role::names : below.size() >= 3 ? Role::names_or_data : Role::data;
  }

  static bool none_rises(Rows rows) {
    return std::ranges::all_of(rows,
                               [](const HeadRow& row) { return rising_numbers(row).empty(); });
  }

  /// Whether a row of whole numbers has one above a column with none, or all far from their
  /// columns.
  [[nodiscard]] bool stands_apart(const HeadRow& row) const {
    bool are_all_far = true;
    for (std::size_t k = 0; k < std::min(row.cells.size(), columns_.size()); ++k) {
      const auto own = parse_number(row.cells[k], Decimal::either);
      if (!own) continue;
      bool has_whole = false;
      for (const HeadRow* other : head_.body) {
        const auto value = parse_number(other->cells[k], Decimal::either);
        has_whole = has_whole || is_spelt_whole(other->cells[k]);
        are_all_far = are_all_far && !(value && *value > *own / 2 - 1 && *value < 2 * *own + 1);
      }
      if (!has_whole) return true;
    }
    return are_all_far;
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
  const bool is_numbered = Judge::is_numbered(data);
  if (judge.has_wanted_name(row) || given.header == true ||
      (row.is_quoted && data[0].is_quoted && (is_numbered || layout.columns[0] == Content::text)))
    return true;
  if (!is_numbered || data.size() < 3) return false;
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
                       "these rising numbers may name the columns, or be data; set problem.header "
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
