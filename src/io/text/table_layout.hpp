#pragma once

#include <optional>
#include <string>
#include <vector>

#include "text/cells.hpp"
#include "text/line_reader.hpp"

namespace psgd {

/// What the reader of a table expects of it.
struct TableHints {
  std::vector<std::string> missing_words;
  std::vector<double> missing_numbers;
  std::vector<std::string> kept_words;  ///< that would otherwise mark a missing value
  /// Names that the header should have, which tell it from a title or a row of units.
  std::vector<std::string> names;
  bool is_array = false;  ///< which has no words and no missing values
  /// A row of empty cells is a row, so that results stay in line with the input.
  bool keeps_empty_rows = false;

  [[nodiscard]] bool marks_missing(std::string_view cell) const;
};

/// What cells show of the point, or of the comma.
struct MarkEvidence {
  bool is_decimal = false;            ///< "0.5"
  bool groups = false;                ///< "1.234,5" or "1.234.567"
  std::uint64_t either_line = 0;      ///< a line with "1.234"
  std::uint64_t suspicious_line = 0;  ///< the same, in a column that also has "900"

  void add(const MarkEvidence& other) {
    is_decimal = is_decimal || other.is_decimal;
    groups = groups || other.groups;
    if (either_line == 0) either_line = other.either_line;
    if (suspicious_line == 0) suspicious_line = other.suspicious_line;
  }
};

struct ColumnMarks {
  MarkEvidence point;
  MarkEvidence comma;
};

/// How a text table is written.
struct TableLayout {
  enum class Content : std::uint8_t { numbers, text, nothing };

  bool is_libsvm = false;
  char delimiter = ',';
  Decimal decimal = Decimal::either;  ///< `either` if the first rows have only whole numbers
  bool groups_thousands = false;      ///< with the other mark
  std::vector<Content> columns;       ///< as the first rows have them
  std::vector<std::string> names;     ///< one for each column, or none
  std::vector<ColumnMarks> marks;     ///< of each column, for `choose_decimal_mark`
  std::uint64_t header_line = 0;
  LinePlace data;  ///< just below the titles and the header

  /// Whether the first cell of some row begins with a digit, and with anything else but `#`.
  bool has_digit_first = false;
  bool has_other_first = false;

  /// An empty margin, or the row numbers that pandas and R write under no name.
  [[nodiscard]] bool is_padding(std::size_t column) const {
    return names.empty() ? columns[column] == Content::nothing : names[column].empty();
  }
};

constexpr std::string_view decimal_doubt =
    "a number such as 1,234 or 1.234 may have a decimal mark or a thousands mark; set "
    R"(problem.decimal to "comma" or "point")";

/// Reads the layout off the head of the file, but for the decimal mark. Throws where it allows two
/// readings.
TableLayout sniff_table(const Source& source, const TableHints& hints);

/// Names are compared without regard to letter case, and to spaces against underscores.
std::string name_key(std::string_view name);

}  // namespace psgd
