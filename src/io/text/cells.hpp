#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/line_reader.hpp"

// From a line of text to its cells, and from a cell to a number.
namespace psgd {

/// With a known mark, the other one may group thousands.
enum class Decimal : std::uint8_t { either, point, comma };

/// Infinity and not-a-number are numbers too.
std::optional<double> parse_number(std::string_view cell, Decimal decimal);

std::optional<std::uint64_t> parse_count(std::string_view cell);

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

/// The next line that has more than blanks and delimiters and is no comment, joined in `spill`
/// with the lines that a quoted cell runs over. Nothing if no such line begins before `end`.
std::optional<std::string_view> next_record(LineReader& reader, char delimiter, std::string& spill,
                                            std::uint64_t end = UINT64_MAX);

}  // namespace psgd
