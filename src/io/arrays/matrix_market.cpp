#include <cmath>

#include "arrays/formats.hpp"
#include "arrays/sparse_array.hpp"
#include "base/text.hpp"
#include "text/cells.hpp"
#include "text/line_reader.hpp"

namespace psgd {
namespace {

struct Header {
  Shape shape;
  bool has_indices = false;
  bool has_values = true;
  double mirror = 0;  ///< the factor on an entry's image across the diagonal
  double entries = 0;
};

/// The words of the next line that is neither empty nor a comment.
bool next_words(LineReader& reader, std::vector<std::string_view>& words) {
  while (const auto line = reader.next()) {
    split_cells(*line, ' ', words);
    if (!words.empty() && !words[0].starts_with('%')) return true;
  }
  return false;
}

Header read_banner(LineReader& reader, const std::string& label) {
  std::string banner;
  while (banner.find("%matrixmarket") == std::string::npos) {
    const auto line = reader.next();
    if (!line) throw reader.error("there is no %%MatrixMarket line");
    banner = lower_case(*line);
  }
  std::vector<std::string_view> words;
  split_cells(banner, ' ', words);
  words.resize(5, "general");
  if (words[3] == "complex")
    throw complex_data_error(fmt::format("{}:{}", label, reader.place().line - 1));
  const bool is_mirrored = words[4] == "symmetric" || words[4] == "hermitian";
  const Header header{.has_indices = words[2] == "coordinate",
                      .has_values = words[3] != "pattern",
                      .mirror = is_mirrored                    ? 1.0
                                : words[4] == "skew-symmetric" ? -1.0
                                                               : 0.0};
  const bool is_real = words[3] == "real" || words[3] == "double" || words[3].ends_with("integer");
  if (words[1] != "matrix" || (!header.has_indices && words[2] != "array") ||
      (!is_real && (header.has_values || !header.has_indices)) ||
      (header.mirror == 0 && words[4] != "general")) {
    throw reader.error(
        "this line must read %%MatrixMarket matrix, then coordinate or array, then real, integer "
        "or "
        "pattern, then general, symmetric or skew-symmetric");
  }
  return header;
}

Header read_header(LineReader& reader, const std::string& label) {
  Header header = read_banner(reader, label);
  std::vector<std::string_view> words;
  if (next_words(reader, words)) {
    for (const std::string_view word : words) {
      if (const auto size = parse_count(word)) header.shape.push_back(*size);
    }
  }
  if (words.size() != (header.has_indices ? 3U : 2U) || header.shape.size() != words.size()) {
    throw reader.error(fmt::format("this line must give the numbers of rows{}",
                                   header.has_indices ? ", columns and entries" : " and columns"));
  }
  const auto rows = static_cast<double>(header.shape[0]);
  header.entries = header.has_indices   ? static_cast<double>(header.shape[2])
                   : header.mirror == 0 ? claimed_count(header.shape)
                                        : rows * (rows + header.mirror) / 2;
  header.shape.resize(2);
  if (header.mirror != 0 && header.shape[0] != header.shape[1])
    throw reader.error("a symmetric matrix must be square");
  return header;
}

class MatrixMarket final : public SparseArray {
 public:
  MatrixMarket(const Source& source, Header header)
      : SparseArray(source.label(), header.shape), source_(source), header_(std::move(header)) {}

  [[nodiscard]] std::optional<double> stored_entries() const override {
    return header_.entries * (header_.mirror == 0 ? 1 : 2);
  }

  void for_each_entry(const EntryAction& action) override {
    LineReader reader(source_);
    read_header(reader, label);
    const std::size_t width = (header_.has_indices ? 2 : 0) + (header_.has_values ? 1 : 0);
    const auto first_row = [&](std::size_t column) {
      return header_.mirror == 0 ? 0 : header_.mirror > 0 ? column : column + 1;
    };
    std::size_t column = 0;
    std::size_t row = first_row(0);
    double count = 0;
    std::optional<bool> is_lower;
    for (std::vector<std::string_view> words; next_words(reader, words); ++count) {
      if (count == header_.entries)
        throw reader.error(fmt::format(
            "there are more entries than the {} that the header says; correct the header", count));
      if (words.size() != width)
        throw reader.error(fmt::format("an entry must have {} numbers, but this line has {}", width,
                                       words.size()));
      if (header_.has_indices) {
        row = index_in(words[0], 0, reader);
        column = index_in(words[1], 1, reader);
      }
      const auto value = header_.has_values ? parse_number(words.back(), Decimal::either) : 1.0;
      if (!value || !std::isfinite(*value))
        throw reader.error(
            fmt::format("\"{}\" is not a finite number; correct it", excerpt(words.back())));
      if (header_.mirror != 0 && *value != 0 && row != column &&
          std::exchange(is_lower, row > column) == (row < column)) {
        throw reader.error(
            "the header says symmetric or skew, so only one triangle may have entries; if all are "
            "listed, write general");
      }
      if (*value != 0) action(row, column, *value);
      if (*value != 0 && header_.mirror != 0 && row != column)
        action(column, row, header_.mirror * *value);
      if (++row == shape[0]) row = first_row(++column);
    }
    if (count < header_.entries) {
      throw reader.error(
          fmt::format("the file ends after {} entries, but its header says {}; it is truncated, so "
                      "copy it again",
                      count, header_.entries));
    }
  }

 private:
  [[nodiscard]] std::size_t index_in(std::string_view word, std::size_t axis,
                                     const LineReader& reader) const {
    const std::uint64_t index = parse_count(word).value_or(0);
    if (index >= 1 && index <= shape[axis]) return index - 1;
    throw reader.error(
        fmt::format("the {} index {} is out of range; it must be a whole number from 1 to {}",
                    axis == 0 ? "row" : "column", excerpt(word), shape[axis]));
  }

  Source source_;
  Header header_;
};

}  // namespace

std::unique_ptr<ArraySource> open_matrix_market(const Source& source) {
  LineReader reader(source);
  return std::make_unique<MatrixMarket>(source, read_header(reader, source.label()));
}

}  // namespace psgd
