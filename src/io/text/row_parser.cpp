#include "text/row_parser.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"

namespace psgd {

std::string column_label(const std::vector<std::string>& names, std::size_t column) {
  if (column >= names.size() || names[column].empty()) return fmt::format("column {}", column + 1);
  return fmt::format("column {} ({})", column + 1, excerpt(names[column]));
}

const Row& RowParser::parse(std::string_view record) {
  row_.features.clear();
  row_.indices.clear();
  row_.targets.clear();
  row_.words.resize(choice_.categories.size());
  row_.lacks_feature = row_.lacks_target = row_.is_blank = false;
  if (parse_numbers(record)) return row_;
  if (layout_.is_libsvm) record = record.substr(0, record.find(" #"));
  reader_.require_utf8(record);
  split_cells(record, layout_.delimiter, cells_);
  layout_.is_libsvm ? parse_libsvm() : parse_delimited();
  row_.lacks_feature =
      std::ranges::any_of(row_.features, [](double value) { return std::isnan(value); });
  return row_;
}

std::string_view RowParser::first_row_hint() const {
  const bool is_first = !layout_.is_libsvm && reader_.place().line == layout_.data.line + 1;
  return is_first && layout_.names.empty()
             ? "; if this line is no data, set problem.header = true or problem.skip_lines"
             : "";
}

void RowParser::refuse(std::string_view cell, std::size_t column, std::string_view fault) const {
  const bool is_feature = !hints_.keeps_empty_rows && !layout_.is_libsvm &&
                          std::ranges::count(choice_.features, column) != 0;
  throw reader_.error(fmt::format(
      "{} has \"{}\", which is {}; correct it{}{}", column_label(layout_.names, column),
      excerpt(cell), fault,
      hints_.is_array ? " (only problem.table takes words and missing values)"
      : is_feature    ? ", or list it in problem.missing, or the column in problem.categories"
                      : ", or list it in problem.missing",
      first_row_hint()));
}

double RowParser::number_in(std::string_view cell, std::size_t column) {
  const auto number = parse_number(cell, layout_.decimal);
  if (number && std::isfinite(*number)) {
    // Only a mark that the first rows have shown to be the decimal one is beyond doubt.
    const std::string_view marks = layout_.decimal == Decimal::either  ? ".,"
                                   : layout_.decimal == Decimal::point ? ","
                                                                       : ".";
    if (!layout_.groups_thousands && cell.find_first_of(marks) != std::string_view::npos &&
        parse_number(cell, Decimal::point) && parse_number(cell, Decimal::comma))
      throw reader_.error(std::string(decimal_doubt));
    return std::ranges::count(hints_.missing_numbers, *number) != 0 ? NAN : *number;
  }
  if (!number && is_number(cell) && !hints_.marks_missing(cell)) {
    throw reader_.error(
        fmt::format("{} has \"{}\", but the decimal mark is the {}; use one mark in the file, or "
                    "set problem.decimal",
                    column_label(layout_.names, column), excerpt(cell),
                    layout_.decimal == Decimal::comma ? "comma" : "point"));
  }
  if (!hints_.marks_missing(cell)) refuse(cell, column, number ? "not finite" : "not a number");
  return NAN;
}

void RowParser::take_target(std::string_view cell, std::size_t column) {
  if (choice_.target_is_label) {
    row_.label = unquoted(cell);
  } else {
    row_.targets.push_back(number_in(cell, column));
  }
  row_.lacks_target |=
      choice_.target_is_label ? is_missing_word_or_number(cell) : std::isnan(row_.targets.back());
}

bool RowParser::is_missing_word_or_number(std::string_view cell) const {
  const auto number =
      hints_.missing_numbers.empty() ? std::nullopt : parse_number(cell, layout_.decimal);
  return hints_.marks_missing(cell) ||
         (number && std::ranges::count(hints_.missing_numbers, *number) != 0);
}

void RowParser::take_feature(std::size_t feature) {
  const std::size_t column = choice_.features[feature];
  if (!choice_.is_category(feature))
    return row_.features.push_back(number_in(cells_[column], column));
  row_.words[feature] = unquoted(cells_[column]);
  row_.features.push_back(is_missing_word_or_number(cells_[column]) ? NAN : 0);
}

bool RowParser::parse_numbers(std::string_view record) {
  if (layout_.is_libsvm || choice_.target_is_label || !hints_.missing_numbers.empty() ||
      !choice_.categories.empty())
    return false;
  if (!split_numbers(record, layout_.delimiter, layout_.decimal, numbers_) ||
      numbers_.size() != layout_.columns.size())
    return false;
  for (const std::size_t column : choice_.features) row_.features.push_back(numbers_[column]);
  for (const std::size_t column : choice_.targets) row_.targets.push_back(numbers_[column]);
  return true;
}

void RowParser::parse_delimited() {
  const std::size_t columns = layout_.columns.size();
  while (cells_.size() > columns && cells_.back().empty()) cells_.pop_back();
  row_.is_blank = std::ranges::all_of(cells_, &std::string_view::empty);
  if (hints_.keeps_empty_rows && row_.is_blank) cells_.resize(columns);
  if (cells_.size() != columns) {
    throw reader_.error(
        fmt::format("this row has {} cells, but the table has {} columns; mend or remove the row{}",
                    cells_.size(), columns, first_row_hint()));
  }
  for (std::size_t feature = 0; feature < choice_.features.size(); ++feature) take_feature(feature);
  for (const std::size_t column : choice_.targets) take_target(cells_[column], column);
}

void RowParser::parse_libsvm() {
  constexpr std::uint64_t most_features = 1'000'000'000;
  // A row for `predict` may come without its label.
  const bool has_label = !cells_.empty() && cells_[0].find(':') == std::string_view::npos;
  if (has_label && !choice_.targets.empty() && cells_[0].find(',') != std::string_view::npos) {
    throw reader_.error(fmt::format(
        "\"{}\" is several labels, and a row can have only one; keep one", excerpt(cells_[0])));
  }
  if (!choice_.targets.empty()) take_target(has_label ? cells_[0] : "", 0);
  for (std::size_t k = has_label ? 1 : 0; k < cells_.size(); ++k) {
    if (cells_[k].starts_with("qid:")) continue;
    const std::size_t colon = cells_[k].find(':');
    const auto index = parse_count(cells_[k].substr(0, colon));
    if (colon == std::string_view::npos || !index || *index > most_features) {
      throw reader_.error(
          fmt::format("\"{}\" is not index:value with an index up to {}; correct it",
                      excerpt(cells_[k]), most_features));
    }
    row_.indices.push_back(static_cast<std::uint32_t>(*index));
    row_.features.push_back(number_in(cells_[k].substr(colon + 1), k));
  }
  if (std::ranges::adjacent_find(row_.indices, std::greater_equal<>()) == row_.indices.end())
    return;
  std::vector<std::uint32_t> sorted = row_.indices;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    throw reader_.error(fmt::format("the index {} stands twice in this row; remove one", *twice));
  }
}

}  // namespace psgd
