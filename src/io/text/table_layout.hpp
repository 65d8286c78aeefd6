#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "text/cells.hpp"

namespace psgd {

/// What the user has said about a table.
struct TableHints {
  std::optional<bool> header;
  std::optional<Decimal> decimal;
  std::vector<std::string> missing_words;
  std::vector<double> missing_numbers;
  /// Names that the header should have, which tell it from a title or a row of units.
  std::vector<std::string> names;
  bool is_array = false;  ///< then no key of the job can say any of this

  [[nodiscard]] std::string decimal_doubt() const;
  [[nodiscard]] bool marks_missing(std::string_view cell) const;
};

/// How a text table is written.
struct TableLayout {
  enum class Content : std::uint8_t { numbers, text, nothing };

  bool is_libsvm = false;
  char delimiter = ',';
  Decimal decimal = Decimal::either;
  std::vector<Content> columns;    ///< as the first rows have them
  std::vector<std::string> names;  ///< one for each column, or none
  std::uint64_t data_offset = 0;
  std::uint64_t data_line = 1;
};

/// Reads the layout off the head of the file. Throws where two readings would give other numbers.
TableLayout sniff_table(const std::filesystem::path& path, const TableHints& hints);

/// Names are compared without regard to letter case, and to spaces against underscores.
std::string name_key(std::string_view name);

}  // namespace psgd
