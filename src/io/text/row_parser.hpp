#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/table_layout.hpp"

namespace psgd {

/// Columns by index from 0. LIBSVM text has its label as the one target, and all else as features.
struct ColumnChoice {
  std::vector<std::size_t> features;
  std::vector<std::size_t> targets;
  bool target_is_label = false;
  /// For each feature, whether its cells are words; empty if none are.
  std::vector<bool> categories;

  [[nodiscard]] bool is_category(std::size_t feature) const {
    return !categories.empty() && categories[feature];
  }
};

/// The used cells of one row.
struct Row {
  std::vector<double> features;    ///< not-a-number for a missing one, and else zero for a category
  std::vector<std::string> words;  ///< by the feature, for those that are categories
  std::vector<std::uint32_t> indices;  ///< of the features, if the row is sparse
  std::vector<double> targets;
  std::string label;  ///< in place of the targets
  bool lacks_feature = false;
  bool lacks_target = false;
  bool is_blank = false;  ///< all of its cells are empty
};

/// Turns the records of a text table into rows.
class RowParser {
 public:
  /// `reader` gives errors their place.
  RowParser(const TableLayout& layout, const TableHints& hints, const ColumnChoice& choice,
            const LineReader& reader)
      : layout_(layout), hints_(hints), choice_(choice), reader_(reader) {}

  /// Valid until the next call.
  const Row& parse(std::string_view record);

 private:
  bool parse_numbers(std::string_view record);
  void parse_delimited();
  void parse_libsvm();
  void take_target(std::string_view cell, std::size_t column);
  [[nodiscard]] bool is_missing_word_or_number(std::string_view cell) const;
  void take_feature(std::size_t feature);
  /// Not-a-number if it is missing.
  double number_in(std::string_view cell, std::size_t column);
  [[nodiscard]] std::string_view first_row_hint() const;
  [[noreturn]] void refuse(std::string_view cell, std::size_t column, std::string_view fault) const;

  const TableLayout& layout_;
  const TableHints& hints_;
  const ColumnChoice& choice_;
  const LineReader& reader_;
  std::vector<std::string_view> cells_;
  std::vector<double> numbers_;
  Row row_;
};

/// "column 3 (name)", for messages.
std::string column_label(const std::vector<std::string>& names, std::size_t column);

}  // namespace psgd
