#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// From a line of text to its cells, and from a cell to a number.
namespace psgd {

/// With a known mark, the other one may group thousands.
enum class Decimal : std::uint8_t { either, point, comma };

/// Infinity and not-a-number are numbers too.
std::optional<double> parse_number(std::string_view cell, Decimal decimal);

/// Under one mark or the other.
bool is_number(std::string_view cell);

std::optional<std::uint64_t> parse_count(std::string_view cell);

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Or any byte of a character beyond ASCII.
inline bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || static_cast<unsigned char>(c) > 127;
}

/// A spreadsheet's #N/A, #DIV/0! or #NAME?, at the start of `text`.
bool starts_with_error_cell(std::string_view text);

/// Digits, perhaps after a sign.
bool is_spelt_whole(std::string_view cell);

/// An empty cell, or one of the usual words for it.
bool is_missing_word(std::string_view cell);

/// Splits at `delimiter`, or at runs of blanks if that is a space. Cells lose their padding and
/// their quotes. Returns false if a quote is still open at the end.
bool split_cells(std::string_view line, char delimiter, std::vector<std::string_view>& cells);

/// A short cut for the commonest line: if it has nothing but finite numbers, puts them in
/// `numbers`.
bool split_numbers(std::string_view line, char delimiter, Decimal decimal,
                   std::vector<double>& numbers);

/// Makes the doubled quotes of a cell single.
std::string unquoted(std::string_view cell);

}  // namespace psgd
