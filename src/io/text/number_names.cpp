#include "text/number_names.hpp"

#include <algorithm>

namespace psgd {
namespace {

using Content = TableLayout::Content;

/// The numbers of a row, if each is larger than the one before, or each smaller.
struct Series {
  explicit Series(const HeadRow& row) {
    for (const std::string& cell : row.cells) {
      const auto number = parse_number(cell, Decimal::either);
      if (!number) continue;
      values.push_back(*number);
      is_whole = is_whole && parse_count(cell);
    }
    if (std::ranges::adjacent_find(values, std::greater_equal<>()) != values.end() &&
        std::ranges::adjacent_find(values, std::less_equal<>()) != values.end())
      values.clear();
  }

  [[nodiscard]] bool is_even() const {
    for (std::size_t k = 2; k < values.size(); ++k) {
      if (values[k] - values[k - 1] != values[1] - values[0]) return false;
    }
    return is_whole && values.size() > 1;
  }
  /// As pandas numbers columns, of which some may have been dropped.
  [[nodiscard]] bool counts_from_zero() const {
    return is_whole && values[0] == 0 &&
           values.back() < 2.0 * static_cast<double>(values.size()) - 1;
  }
  [[nodiscard]] bool is_years() const {
    return is_whole && values.size() > 1 && std::ranges::min(values) >= 1500 &&
           std::ranges::max(values) <= 2500;
  }

  std::vector<double> values;
  bool is_whole = true;
};

/// Whether a row of whole numbers has one above a column with none; or, if `by_size`, all far from
/// their columns.
bool stands_apart(const Head& head, const HeadRow& row, bool by_size) {
  bool are_all_far = by_size;
  for (std::size_t k = 0; k < std::min(row.cells.size(), head.body[0]->cells.size()); ++k) {
    const auto own = parse_number(row.cells[k], Decimal::either);
    if (!own) continue;
    bool has_whole = false;
    for (const HeadRow* other : head.body) {
      const auto value = parse_number(other->cells[k], Decimal::either);
      has_whole = has_whole || is_spelt_whole(other->cells[k]);
      are_all_far = are_all_far && !(value && *value > *own / 2 - 1 && *value < 2 * *own + 1);
    }
    if (!has_whole) return true;
  }
  return are_all_far;
}

/// Whether the first column goes on from `row` in equal steps.
bool goes_on(const HeadRow& row, std::span<const HeadRow> below) {
  const auto first = [](const HeadRow& own) { return parse_number(own.cells[0], Decimal::either); };
  if (below.size() < 2) return false;
  const auto a = first(row);
  const auto b = first(below[0]);
  const auto c = first(below[1]);
  return a && b && c && *a != *b && *b - *a == *c - *b;
}

bool has_word_above_numbers(const HeadRow& row, const std::vector<Content>& columns) {
  for (std::size_t k = 0; k < std::min(row.cells.size(), columns.size()); ++k) {
    if (columns[k] == Content::numbers && !is_number(row.cells[k]) &&
        !is_missing_word(row.cells[k]))
      return true;
  }
  return false;
}

}  // namespace

bool is_numbered(std::span<const HeadRow> rows) {
  const auto first = parse_count(rows[0].cells[0]);
  for (std::size_t k = 0; k < rows.size() && first; ++k) {
    if (parse_count(rows[k].cells[0]) != *first + k) return false;
  }
  return first && *first <= 1;
}

Role role_of_numbers(const Head& head, const HeadRow& row, const std::vector<Content>& columns) {
  const std::span below(&row + 1, head.rows.data() + head.rows.size());
  const Series series(row);
  const std::size_t count = series.values.size();
  if (count == 0 || below.empty()) return Role::data;
  const bool is_usual = series.counts_from_zero() || series.is_years();
  const bool is_only_series =
      std::ranges::all_of(below, [](const HeadRow& other) { return Series(other).values.empty(); });

  // An empty corner above the names of the rows.
  if (row.cells[0].empty() && !below[0].cells[0].empty() &&
      (is_usual || is_numbered(below) || columns[0] == Content::text))
    return Role::names;
  if (count == 1) return Role::data;
  // This is no sound row of data, but it may be one with a fault.
  if (has_word_above_numbers(row, columns)) {
    const bool is_scale = series.values[0] >= 100 && (series.is_even() || is_only_series);
    return count >= 3 && (is_usual || is_scale) ? Role::names : Role::data;
  }
  const bool is_continued = goes_on(row, below);
  const bool is_apart = series.is_whole && stands_apart(head, row, !is_continued);
  const bool is_unlike_data = count >= 3 && is_apart && !is_continued;
  // Spreadsheets and pandas write such names, and hardly ever between spaces.
  if (is_unlike_data && is_usual && (series.is_even() || series.is_years()) &&
      head.delimiter != ' ')
    return Role::names;

  const bool is_like_next = is_continued || (series.is_years() && Series(below[0]).is_years());
  // By chance, eight numbers are in order once in 20,000 rows.
  const bool is_in_doubt =
      is_usual ? is_apart || !is_like_next
               : (count >= 8 && is_only_series) || (is_unlike_data && series.is_even());
  return is_in_doubt && below.size() >= 3 ? Role::names_or_data : Role::data;
}

}  // namespace psgd
