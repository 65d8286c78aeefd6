#include "text/cells.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace psgd {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t'; }

std::optional<double> parse_plain(std::string_view cell, char mark) {
  double value = 0;
  const char* end = cell.data() + cell.size();
  const auto parsed = fast_float::from_chars_advanced(
      cell.data(), end, value, fast_float::parse_options(fast_float::chars_format::general, mark));
  if (parsed.ec == std::errc::invalid_argument || parsed.ptr != end) return std::nullopt;
  return value;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

/// Removes `separator` from the whole part, if it stands before every third digit.
void ungroup(std::string& text, char separator) {
  const std::size_t first = text.starts_with('-') ? 1 : 0;
  std::size_t at = first;
  while (at < text.size() && is_digit(text[at])) ++at;
  if (at == first || at - first > 3 || text[first] == '0') return;
  const auto digit_at = [&](std::size_t k) { return k < text.size() && is_digit(text[k]); };
  while (at < text.size() && text[at] == separator && digit_at(at + 1) && digit_at(at + 2) &&
         digit_at(at + 3) && !digit_at(at + 4)) {
    text.erase(at, 1);
    at += 3;
  }
}

std::optional<double> parse_unusual(std::string_view cell, Decimal decimal) {
  if (cell.size() > 64) return std::nullopt;
  std::string text(cell);
  replace_all(text, "\u00A0", " ");
  replace_all(text, "\u202F", " ");
  replace_all(text, "\u2212", "-");
  text = std::string(trim(text));
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  // Fortran's exponent. Without its sign, "3D4" is more likely a name.
  for (const auto* letter : {"D+", "d+"}) replace_all(text, letter, "e+");
  for (const auto* letter : {"D-", "d-"}) replace_all(text, letter, "e-");
  ungroup(text, ' ');
  ungroup(text, '\'');
  if (decimal != Decimal::either) ungroup(text, decimal == Decimal::point ? ',' : '.');
  const bool comma = decimal == Decimal::comma ||
                     (decimal == Decimal::either && text.find(',') != std::string::npos);
  return parse_plain(text, comma ? ',' : '.');
}

/// Up to 15 digits with a mark among them, which one division rounds correctly. It is most of a
/// large file, and takes half of fast_float's time.
const char* parse_short_decimal(const char* at, const char* end, char mark, double& value) {
  static constexpr std::array<double, 16> powers{1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const char* begin = at;
  std::uint64_t digits = 0;
  const auto take_digits = [&] {
    for (; at != end && is_digit(*at); ++at)
      digits = 10 * digits + static_cast<unsigned>(*at - '0');
  };
  take_digits();
  if (at == begin) return nullptr;
  const char* fraction = at != end && *at == mark ? ++at : at;
  take_digits();
  if (at - begin > 15 || (at != end && (*at == 'e' || *at == 'E'))) return nullptr;
  value = static_cast<double>(static_cast<std::int64_t>(digits)) / powers[at - fraction];
  return at;
}

/// The quote that closes the one at `open`.
std::size_t closing_quote(std::string_view line, std::size_t open) {
  std::size_t at = line.find('"', open + 1);
  while (at != std::string_view::npos && at + 1 < line.size() && line[at + 1] == '"')
    at = line.find('"', at + 2);
  return at;
}

}  // namespace

std::optional<double> parse_number(std::string_view cell, Decimal decimal) {
  if (const auto value = parse_plain(cell, decimal == Decimal::comma ? ',' : '.')) return value;
  return parse_unusual(cell, decimal);
}

bool is_number(std::string_view cell) {
  return parse_number(cell, Decimal::point) || parse_number(cell, Decimal::comma);
}

bool starts_with_error_cell(std::string_view text) {
  const std::string_view cell = text.substr(0, text.find_first_of(",;|\t "));
  return cell == "#N/A" || (cell.size() > 3 && cell[1] >= 'A' && cell[1] <= 'Z' &&
                            (cell.ends_with('!') || cell.ends_with('?')));
}

bool is_spelt_whole(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  return !cell.empty() && std::ranges::all_of(cell, is_digit);
}

std::optional<std::uint64_t> parse_count(std::string_view cell) {
  std::uint64_t value = 0;
  const auto [end, failure] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (failure != std::errc() || end != cell.data() + cell.size()) return std::nullopt;
  return value;
}

bool is_missing_word(std::string_view cell) {
  constexpr std::array<std::string_view, 7> words{"", "na", "n/a", "#n/a", "nan", "null", "<na>"};
  return cell.size() <= 4 && std::ranges::count(words, lower_case(cell)) != 0;
}

bool split_cells(std::string_view line, char delimiter, std::vector<std::string_view>& cells) {
  cells.clear();
  const bool padded = delimiter == ' ';
  for (std::size_t at = 0;; ++at) {
    while (at < line.size() && is_blank(line[at]) && (padded || line[at] != delimiter)) ++at;
    if (padded && at >= line.size()) return true;
    const std::size_t begin = at;
    const bool quoted = at < line.size() && line[at] == '"';
    if (quoted) at = closing_quote(line, at);
    if (at == std::string_view::npos) return false;
    if (padded) {
      while (at < line.size() && !is_blank(line[at])) ++at;
    } else {
      while (at < line.size() && line[at] != delimiter) ++at;
    }
    std::string_view cell(line.data() + begin, at - begin);
    if (!padded) cell = trim(cell);
    if (quoted && cell.ends_with('"')) cell = trim(cell.substr(1, cell.size() - 2));
    cells.emplace_back(cell.data(), cell.size());
    if (at >= line.size()) return true;
  }
}

[[gnu::flatten]] bool split_numbers(std::string_view line, char delimiter, Decimal decimal,
                                    std::vector<double>& numbers) {
  if (decimal == Decimal::comma && delimiter == ',') return false;
  if (decimal == Decimal::either && line.find('.') != std::string_view::npos) return false;
  const fast_float::parse_options options(fast_float::chars_format::general,
                                          decimal == Decimal::comma ? ',' : '.');
  const char* at = line.data();
  const char* end = at + line.size();
  const auto skip_spaces = [&] {
    while (at != end && *at == ' ') ++at;
  };
  numbers.clear();
  for (skip_spaces();; skip_spaces()) {
    double value = 0;
    if (const char* after = parse_short_decimal(at, end, options.decimal_point, value)) {
      at = after;
    } else {
      const auto parsed = fast_float::from_chars_advanced(at, end, value, options);
      if (parsed.ec != std::errc() || !std::isfinite(value)) return false;
      at = parsed.ptr;
    }
    numbers.push_back(value);
    if (at == end) return true;
    if (*at++ != delimiter) return false;
    if (delimiter == ' ') skip_spaces();
    if (delimiter == ' ' && at == end) return true;
  }
}

std::string unquoted(std::string_view cell) {
  std::string text(cell);
  replace_all(text, "\"\"", "\"");
  return text;
}

}  // namespace psgd
