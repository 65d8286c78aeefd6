#include "text/table_layout.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/text.hpp"

namespace psgd {
namespace {

using Content = TableLayout::Content;

struct HeadRow {
  std::uint64_t offset = 0;
  std::uint64_t line = 0;
  std::vector<std::string> cells;
  bool is_comment = false;

  [[nodiscard]] std::size_t width() const {
    std::size_t used = cells.size();
    while (used > 0 && cells[used - 1].empty()) --used;
    return used;
  }
};

/// The first rows under one delimiter.
struct Head {
  char delimiter = ',';
  std::vector<HeadRow> rows;
  std::vector<const HeadRow*> body;  ///< the later rows that have the commonest number of cells
  double score = 0;
};

bool is_number(std::string_view cell) {
  return parse_number(cell, Decimal::point).has_value() ||
         parse_number(cell, Decimal::comma).has_value();
}

bool has_letter_or_digit(const HeadRow& row) {
  return std::ranges::any_of(row.cells, [](const std::string& cell) {
    return std::ranges::any_of(cell,
                               [](unsigned char c) { return std::isalnum(c) != 0 || c > 127; });
  });
}

std::vector<HeadRow> read_head(LineReader& reader, std::uint64_t start, char delimiter) {
  std::vector<HeadRow> rows;
  std::vector<std::string_view> cells;
  reader.seek(start, 1);
  while (rows.size() < 20 || (rows.size() < 400 && reader.offset() < (1U << 18U))) {
    HeadRow row{.offset = reader.offset(), .line = reader.line_number() + 1};
    const auto line = reader.next();
    if (!line) break;
    std::string text(*line);
    row.is_comment = text.starts_with("# ") || (rows.empty() && text.starts_with('#') &&
                                                text.size() > 1 && std::islower(text[1]) != 0);
    if (row.is_comment) text.erase(0, 1);
    for (int joined = 0; !split_cells(text, delimiter, cells) && joined < 20; ++joined)
      text.append("\n").append(reader.next().value_or(""));
    for (const std::string_view cell : cells) row.cells.push_back(unquoted(cell));
    if (has_letter_or_digit(row)) rows.push_back(std::move(row));
  }
  return rows;
}

void judge(Head& head, const TableHints& hints) {
  std::map<std::size_t, std::vector<const HeadRow*>> by_width;
  double counted = 0;
  for (std::size_t k = head.rows.size() / 2; k < head.rows.size(); ++k) {
    if (head.rows[k].is_comment) continue;
    auto& alike = by_width[head.rows[k].cells.size()];
    alike.push_back(&head.rows[k]);
    if (alike.size() > head.body.size()) head.body = alike;
    ++counted;
  }
  double numbers = 0;
  double filled = 0;
  for (const HeadRow* row : head.body) {
    for (const std::string& cell : row->cells) {
      if (hints.marks_missing(cell)) continue;
      ++filled;
      numbers += is_number(cell) ? 1 : 0;
    }
  }
  if (filled == 0) return;
  head.score = (numbers + 0.01) / (filled + 0.01) * static_cast<double>(head.body.size()) / counted;
  // Commas and spaces also stand inside cells; the other delimiters hardly do.
  if (head.body.front()->cells.size() > 1)
    head.score *= head.delimiter == ',' || head.delimiter == ' ' ? 1.1 : 1.9;
}

/// "1,5" under a heading with no comma is one number.
bool is_one_column_of_commas(const Head& head) {
  const HeadRow& first = head.rows.front();
  return head.delimiter == ',' && first.cells.size() == 1 && !first.is_comment &&
         first.cells[0].find(' ') == std::string::npos &&
         std::ranges::all_of(head.rows, [](const HeadRow& row) {
           return row.cells.size() == 1 ||
                  (row.cells.size() == 2 && parse_count(row.cells[1]) &&
                   row.cells[0].find('.') == std::string::npos && is_number(row.cells[0]));
         });
}

Head best_head(const std::filesystem::path& path, const TableHints& hints) {
  LineReader reader(path);
  const std::uint64_t start = reader.offset();
  Head best;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    Head head{.delimiter = delimiter, .rows = read_head(reader, start, delimiter)};
    judge(head, hints);
    if (head.score > best.score && !is_one_column_of_commas(head)) best = std::move(head);
  }
  if (best.body.empty() ||
      (best.rows.size() == 1 && std::ranges::none_of(best.rows[0].cells, is_number)))
    throw input_error("{}: there are no rows of data in this file", path.string());
  return best;
}

Decimal find_decimal(const Head& head, const std::filesystem::path& path, const TableHints& hints) {
  bool point = false;
  bool comma = false;
  const HeadRow* doubt = nullptr;
  for (const HeadRow& row : head.rows) {
    if (row.cells.size() != head.body.front()->cells.size() || row.is_comment) continue;
    for (const std::string& cell : row.cells) {
      const auto with_point = parse_number(cell, Decimal::point);
      const auto with_comma = parse_number(cell, Decimal::comma);
      point = point || (with_point && !with_comma);
      comma = comma || (with_comma && !with_point);
      if (with_point && with_comma && cell.find(',') != std::string::npos && doubt == nullptr)
        doubt = &row;
    }
  }
  if (point != comma) return point ? Decimal::point : Decimal::comma;
  if (doubt == nullptr || head.delimiter == ';') return Decimal::either;
  throw input_error("{}:{}: {}", path.string(), doubt->line, hints.decimal_doubt());
}

std::vector<Content> find_contents(const Head& head, const TableHints& hints) {
  std::vector<Content> contents(head.body.front()->cells.size());
  for (std::size_t column = 0; column < contents.size(); ++column) {
    std::size_t numbers = 0;
    std::size_t words = 0;
    for (const HeadRow* row : head.body) {
      if (!hints.marks_missing(row->cells[column]))
        ++(is_number(row->cells[column]) ? numbers : words);
    }
    contents[column] = numbers + words == 0 ? Content::nothing
                       : words > numbers    ? Content::text
                                            : Content::numbers;
  }
  return contents;
}

/// ",0,1,2"
bool is_pandas_default_header(const HeadRow& row) {
  for (std::size_t column = 1; column < row.cells.size(); ++column) {
    if (row.cells[column] != std::to_string(column - 1)) return false;
  }
  return row.cells.size() > 2 && row.cells[0].empty();
}

/// What a row of the head may be, by what it has where the body has numbers.
enum class Role : std::uint8_t { other, data, doubtful_data, header };

Role role_of(const HeadRow& row, const std::vector<Content>& contents, const TableHints& hints) {
  std::size_t needed = contents.size();
  while (contents[needed - 1] == Content::nothing) --needed;
  if (row.width() > contents.size() || row.cells.size() < needed) return Role::other;
  if (is_pandas_default_header(row)) return Role::header;
  std::vector<double> numbers;
  std::size_t words = 0;
  std::size_t empty = 0;
  for (std::size_t column = 0; column < needed; ++column) {
    const std::string& cell = row.cells[column];
    if (contents[column] != Content::nothing && cell.empty()) ++empty;
    if (contents[column] != Content::numbers || hints.marks_missing(cell)) continue;
    if (!is_number(cell)) ++words;
    if (const auto number = parse_number(cell, Decimal::either)) numbers.push_back(*number);
  }
  const bool is_full =
      2 * empty < needed - std::count(contents.begin(),
                                      contents.begin() + static_cast<std::ptrdiff_t>(needed),
                                      Content::nothing);
  // Columns may be named by rising numbers, such as years or wavelengths.
  const bool rises = numbers.size() >= 3 &&
                     std::ranges::adjacent_find(numbers, std::greater_equal<>()) == numbers.end();
  if (words > 0 && (words > numbers.size() || rises))
    return is_full || words > 1 ? Role::header : Role::other;
  if (row.is_comment) return Role::other;
  return words == 0 && is_full ? Role::data : Role::doubtful_data;
}

/// Sets the names and where the data begins.
void find_header(const Head& head, const TableHints& hints, TableLayout& layout) {
  const auto has_wanted_name = [&](const HeadRow& row) {
    return std::ranges::any_of(row.cells, [&](const std::string& cell) {
      return std::ranges::any_of(
          hints.names, [&](const std::string& name) { return name_key(name) == name_key(cell); });
    });
  };
  const HeadRow* header = nullptr;
  const HeadRow* first = nullptr;
  for (const HeadRow& row : head.rows) {
    Role role = role_of(row, layout.columns, hints);
    // R writes no name for its column of row numbers.
    if (header == nullptr && row.cells.size() + 1 == layout.columns.size() &&
        has_wanted_name(row) && role == Role::other)
      role = Role::header;
    const bool is_named =
        header == nullptr && role != Role::other && (hints.header == true || has_wanted_name(row));
    if (is_named) role = Role::header;
    if (role == Role::header && hints.header != false) {
      // A later row with gaps is more likely one of units.
      const auto gaps = [](const HeadRow& own) {
        return std::count(own.cells.begin() + 1, own.cells.end(), "");
      };
      if (header == nullptr ||
          (!has_wanted_name(*header) && (has_wanted_name(row) || gaps(row) <= gaps(*header))))
        header = &row;
      first = nullptr;
    } else if (first == nullptr && !row.is_comment && (role != Role::other || header != nullptr)) {
      first = &row;
    }
    if (role == Role::data) break;
  }
  if (header != nullptr) {
    layout.names = header->cells;
    if (role_of(*header, layout.columns, hints) == Role::other)
      layout.names.insert(layout.names.begin(), "");
    layout.names.resize(layout.columns.size());
  }
  layout.data_offset = first != nullptr ? first->offset : UINT64_MAX;
  layout.data_line = first != nullptr ? first->line : 0;
}

bool is_libsvm_row(const HeadRow& row) {
  const auto end = std::ranges::find_if(
      row.cells, [](const std::string& cell) { return cell.starts_with('#'); });
  return !row.is_comment && end - row.cells.begin() >= 2 &&
         std::all_of(row.cells.begin() + 1, end, [](std::string_view cell) {
           const std::size_t colon = cell.find(':');
           return colon != std::string_view::npos &&
                  (parse_count(cell.substr(0, colon)) || cell.starts_with("qid:")) &&
                  is_number(cell.substr(colon + 1));
         });
}

std::optional<TableLayout> sniff_libsvm(const std::filesystem::path& path) {
  LineReader reader(path);
  const std::vector<HeadRow> rows = read_head(reader, reader.offset(), ' ');
  const auto is_label_alone = [](const HeadRow& row) {
    return row.cells.size() == 1 && is_number(row.cells[0]);
  };
  const auto fitting = std::ranges::count_if(rows, is_libsvm_row);
  if (fitting == 0 ||
      2 * (fitting + std::ranges::count_if(rows, is_label_alone)) <= std::ssize(rows))
    return std::nullopt;
  // Times of day look like pairs too, but their rows have other delimiters.
  if (std::ranges::any_of(rows, [](const HeadRow& row) {
        return is_libsvm_row(row) && (row.cells[1].find(',') != std::string::npos ||
                                      (row.cells[0].find_first_of(",;|/") != std::string::npos &&
                                       !is_number(row.cells[0])));
      }))
    return std::nullopt;
  const auto first = std::ranges::find_if(rows, [&](const HeadRow& row) {
    return is_libsvm_row(row) || (!row.is_comment && is_number(row.cells[0]));
  });
  return TableLayout{
      .is_libsvm = true, .delimiter = ' ', .data_offset = first->offset, .data_line = first->line};
}

}  // namespace

bool TableHints::marks_missing(std::string_view cell) const {
  return is_missing_word(cell) || std::ranges::find(missing_words, cell) != missing_words.end();
}

std::string TableHints::decimal_doubt() const {
  return fmt::format("a number such as 1,234 may have a decimal comma or a thousands mark; {}",
                     is_array ? "save the file with decimal points and no such marks"
                              : R"(set problem.decimal to "comma" or "point")");
}

std::string name_key(std::string_view name) {
  std::string key;
  for (const char c : lower_case(trim(name))) {
    const bool is_gap = c == ' ' || c == '_' || c == '\n';
    if (!is_gap || !key.ends_with(' ')) key += is_gap ? ' ' : c;
  }
  return key;
}

TableLayout sniff_table(const std::filesystem::path& path, const TableHints& hints) {
  if (const auto libsvm = sniff_libsvm(path)) return *libsvm;
  const Head head = best_head(path, hints);
  TableLayout layout{.delimiter = head.delimiter,
                     .decimal = hints.decimal ? *hints.decimal : find_decimal(head, path, hints),
                     .columns = find_contents(head, hints)};
  find_header(head, hints, layout);
  if (layout.data_line == 0)
    throw input_error("{}: there are no rows of data below the header", path.string());
  // A column that is empty in the body may have begun with a value.
  for (const HeadRow& row : head.rows) {
    for (std::size_t column = 0;
         row.line >= layout.data_line && column < std::min(row.cells.size(), layout.columns.size());
         ++column) {
      if (layout.columns[column] == Content::nothing && !row.cells[column].empty())
        layout.columns[column] = Content::numbers;
    }
  }
  while (layout.columns.back() == Content::nothing &&
         (layout.names.empty() || layout.names.back().empty())) {
    layout.columns.pop_back();
    if (!layout.names.empty()) layout.names.pop_back();
  }
  return layout;
}

}  // namespace psgd
