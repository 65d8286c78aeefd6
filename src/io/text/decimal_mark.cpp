#include "text/decimal_mark.hpp"

#include <array>

namespace psgd {
namespace {

/// What the cells show of one mark. Each pointer is to a row that shows it.
struct Evidence {
  const HeadRow* decimal = nullptr;     ///< "0.5": it must be the decimal mark
  const HeadRow* grouping = nullptr;    ///< "1.234,5" or "1.234.567": it groups thousands
  const HeadRow* either = nullptr;      ///< "1.234"
  const HeadRow* suspicious = nullptr;  ///< the same, in a column that also has "900"
};

void study_column(std::span<const HeadRow> rows, std::size_t column, char delimiter,
                  std::array<Evidence, 2>& marks) {
  bool has_whole = false;
  std::array<const HeadRow*, 2> like_thousands{};
  for (const HeadRow& row : rows) {
    if (row.is_comment || column >= row.cells.size()) continue;
    const std::string& cell = row.cells[column];
    has_whole = has_whole || (is_spelt_whole(cell) && cell != "0");
    for (const std::size_t k : {0, 1}) {
      if (cell.find(".,"[k]) == std::string::npos) continue;
      const bool as_decimal =
          parse_number(cell, k == 0 ? Decimal::point : Decimal::comma).has_value();
      const bool as_grouping =
          parse_number(cell, k == 0 ? Decimal::comma : Decimal::point).has_value();
      if (!as_decimal && !as_grouping) continue;
      const HeadRow*& kept = !as_grouping  ? marks[k].decimal
                             : !as_decimal ? marks[k].grouping
                                           : marks[k].either;
      if (kept == nullptr) kept = &row;
      // Programs write 2 beside 1.021, but none that drops those zeros writes 1.020.
      if (as_decimal && as_grouping &&
          (cell.ends_with('0') || (delimiter != ',' && delimiter != ' ')))
        like_thousands[k] = &row;
    }
  }
  for (const std::size_t k : {0, 1}) {
    if (has_whole && like_thousands[k] != nullptr) marks[k].suspicious = like_thousands[k];
  }
}

}  // namespace

void find_decimal_mark(const Head& head, std::span<const HeadRow> rows, TableLayout& layout) {
  std::array<Evidence, 2> marks;
  for (std::size_t column = 0; column < layout.columns.size(); ++column) {
    if (layout.columns[column] == TableLayout::Content::numbers)
      study_column(rows, column, head.delimiter, marks);
  }
  const auto& [point, comma] = marks;
  const bool is_point = point.decimal != nullptr || comma.grouping != nullptr;
  const bool is_comma = comma.decimal != nullptr || point.grouping != nullptr;
  if (is_point || is_comma) {
    // A cell with the other mark is refused when it is read, so an unused column does no harm.
    layout.decimal = is_point ? Decimal::point : Decimal::comma;
    layout.groups_thousands =
        !(is_point && is_comma) &&
        ((is_point ? comma : point).grouping != nullptr || (is_point && head.delimiter == ','));
    return;
  }
  // Semicolons are the delimiter where the comma is taken; elsewhere the point is the usual mark.
  const bool is_semicolon = head.delimiter == ';';
  const Evidence& usual = is_semicolon ? comma : point;
  const Evidence& other = is_semicolon ? point : comma;
  for (const HeadRow* row : {other.either, usual.suspicious}) {
    if (row != nullptr) throw head.doubt(*row, decimal_doubt);
  }
  if (usual.either != nullptr || head.delimiter == ',' || head.delimiter == ' ')
    layout.decimal = is_semicolon ? Decimal::comma : Decimal::point;
}

}  // namespace psgd
