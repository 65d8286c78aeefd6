#include "text/head.hpp"

#include <algorithm>
#include <map>

namespace psgd {
namespace {

bool has_letter_or_digit(std::string_view line) {
  return std::ranges::any_of(line, [](char c) { return is_letter(c) || is_digit(c); });
}

std::vector<const HeadRow*> body_of(const std::vector<HeadRow>& rows) {
  std::vector<const HeadRow*> plain;
  for (const HeadRow& row : rows) {
    if (!row.is_comment) plain.push_back(&row);
  }
  std::map<std::size_t, std::vector<const HeadRow*>> by_width;
  std::vector<const HeadRow*> body;
  for (const HeadRow* row : std::span(plain).subspan(plain.size() / 2)) {
    auto& alike = by_width[row->cells.size()];
    alike.push_back(row);
    if (alike.size() >= body.size()) body = alike;
  }
  return body;
}

double score_of(const Head& head, const TableHints& hints) {
  if (head.body.empty()) return 0;
  double numbers = 0;
  double filled = 0;
  for (const HeadRow* row : head.body) {
    for (const std::string& cell : row->cells) {
      if (hints.marks_missing(cell)) continue;
      ++filled;
      numbers += is_number(cell) ? 1 : 0;
    }
  }
  // Without numbers only the count of columns tells, which a wrong delimiter leaves at one.
  const bool is_split = head.delimiter != ' ' && head.body[0]->cells.size() > 1;
  if (numbers == 0) return (is_split ? 2e-3 : 1e-3) * static_cast<double>(head.body.size());
  // Commas and spaces also stand inside cells; the other delimiters hardly do.
  const double trust = head.body[0]->cells.size() == 1                  ? 1
                       : head.delimiter == ',' || head.delimiter == ' ' ? 1.1
                                                                        : 1.9;
  return trust * (numbers + 0.01) / (filled + 0.01) * static_cast<double>(head.body.size());
}

/// Whether each comma could be a decimal mark, as in "1,5".
bool may_be_one_column(const Head& head) {
  return head.delimiter == ',' && std::ranges::all_of(head.body, [](const HeadRow* row) {
           return row->cells.size() == 2 && !row->is_quoted &&
                  parse_number(row->cells[0] + "," + row->cells[1], Decimal::comma);
         });
}

/// Two columns of whole numbers would have two names or none, and no "05" or "-0".
bool suggests_one_column(const Head& head) {
  const auto has_two_names = [](const HeadRow& row) {
    return row.cells.size() == 2 && !is_number(row.cells[0]);
  };
  if (std::ranges::any_of(head.rows, has_two_names)) return false;
  return (head.rows[0].cells.size() == 1 && !head.rows[0].is_comment) ||
         std::ranges::any_of(head.body, [](const HeadRow* row) {
           return row->cells[0] == "-0" || (row->cells[1].size() > 1 && row->cells[1][0] == '0');
         });
}

}  // namespace

Error Head::doubt(const HeadRow& row, std::string_view choice) const {
  return input_error("{}:{}: {}", label, row.place.line, choice);
}

Head read_head(const Source& source, char delimiter) {
  LineReader reader(source);
  for (std::uint64_t line = 0; line < source.reading.skip_lines && reader.next();) ++line;
  Head head{.label = source.label(), .delimiter = delimiter, .start = reader.place()};
  std::vector<std::string_view> cells;
  std::size_t comments = 0;  // in a run; only the last ones can matter
  for (std::size_t plain = 0; plain < 20 || (plain < 400 && reader.place().offset < (1U << 18U));) {
    HeadRow row{.place = reader.place()};
    const auto line = reader.next();
    if (!line) break;
    if (!has_letter_or_digit(*line)) continue;
    reader.require_utf8(*line);
    std::string text(*line);
    const std::size_t first = text.find_first_not_of(' ');
    row.is_quoted = text[first] == '"';
    row.is_comment =
        text[first] == '#' &&
        source.reading.comments.value_or(
            text[first + 1] == ' ' || text[first + 1] == '#' ||
            (plain == 0 && is_letter(text[first + 1]) && !starts_with_error_cell(&text[first])));
    if (row.is_comment) text.erase(0, first + 1);
    for (int joined = 0; !split_cells(text, delimiter, cells) && !row.is_comment && joined < 20;
         ++joined)
      text.append("\n").append(reader.next().value_or(""));
    for (const std::string_view cell : cells) row.cells.push_back(unquoted(cell));
    if (row.cells.empty()) continue;
    row.next = reader.place();
    comments = row.is_comment ? comments + 1 : 0;
    plain += row.is_comment ? 0 : 1;
    if (comments > 8) head.rows.erase(head.rows.end() - 8);
    head.rows.push_back(std::move(row));
  }
  head.body = body_of(head.rows);
  return head;
}

Head best_head(const Source& source, const TableHints& hints) {
  const ReadOptions& given = source.reading;
  if (given.delimiter) return read_head(source, *given.delimiter);
  Head best;
  double highest = -1;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    Head head = read_head(source, delimiter);
    const double score = score_of(head, hints);
    if (score <= highest || (given.decimal == ',' && may_be_one_column(head))) continue;
    highest = score;
    best = std::move(head);
  }
  if (!best.body.empty() && !given.decimal && may_be_one_column(best) &&
      suggests_one_column(best)) {
    throw best.doubt(*best.body[0],
                     "this may be one number with a decimal comma, or two columns; set "
                     R"(problem.decimal to "comma" or "point")");
  }
  return best;
}

}  // namespace psgd
