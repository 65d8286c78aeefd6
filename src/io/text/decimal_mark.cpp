#include "text/decimal_mark.hpp"

namespace psgd {

ColumnMarks find_marks(std::span<const HeadRow> rows, std::size_t column, char delimiter) {
  ColumnMarks marks;
  bool has_whole = false;
  for (const HeadRow& row : rows) {
    if (row.is_comment || column >= row.cells.size()) continue;
    const std::string& cell = row.cells[column];
    has_whole = has_whole || (is_spelt_whole(cell) && cell != "0");
    const auto note = [&](MarkEvidence& own, char mark, Decimal same, Decimal other) {
      if (cell.find(mark) == std::string::npos) return;
      const bool as_decimal = parse_number(cell, same).has_value();
      const bool as_grouping = parse_number(cell, other).has_value();
      own.is_decimal = own.is_decimal || (as_decimal && !as_grouping);
      own.groups = own.groups || (as_grouping && !as_decimal);
      if (!as_decimal || !as_grouping) return;
      if (own.either_line == 0) own.either_line = row.place.line;
      // Programs write 2 beside 1.021, but none that drops those zeros writes 1.020.
      if (cell.ends_with('0') || (delimiter != ',' && delimiter != ' '))
        own.suspicious_line = row.place.line;
    };
    note(marks.point, '.', Decimal::point, Decimal::comma);
    note(marks.comma, ',', Decimal::comma, Decimal::point);
  }
  if (!has_whole) marks.point.suspicious_line = marks.comma.suspicious_line = 0;
  return marks;
}

void choose_decimal_mark(const Source& source, const std::vector<std::size_t>& columns,
                         TableLayout& layout) {
  if (layout.is_libsvm) return;
  if (const auto given = source.reading.decimal) {
    layout.decimal = given == ',' ? Decimal::comma : Decimal::point;
    layout.groups_thousands = true;
    return;
  }
  MarkEvidence point;
  MarkEvidence comma;
  for (const std::size_t column : columns) {
    point.add(layout.marks[column].point);
    comma.add(layout.marks[column].comma);
  }
  const bool is_point = point.is_decimal || comma.groups;
  const bool is_comma = comma.is_decimal || point.groups;
  if (is_point || is_comma) {
    // A cell with the other mark is refused when it is read.
    layout.decimal = is_point ? Decimal::point : Decimal::comma;
    layout.groups_thousands = is_point != is_comma && ((is_point ? comma : point).groups ||
                                                       (is_point && layout.delimiter == ','));
    return;
  }
  // Semicolons are the delimiter where the comma is taken; elsewhere the point is the usual mark.
  const bool is_semicolon = layout.delimiter == ';';
  const MarkEvidence& usual = is_semicolon ? comma : point;
  const MarkEvidence& other = is_semicolon ? point : comma;
  for (const std::uint64_t line : {other.either_line, usual.suspicious_line}) {
    if (line != 0) throw input_error("{}:{}: {}", source.label(), line, decimal_doubt);
  }
  if (usual.either_line != 0 || layout.delimiter == ',' || layout.delimiter == ' ')
    layout.decimal = is_semicolon ? Decimal::comma : Decimal::point;
}

}  // namespace psgd
