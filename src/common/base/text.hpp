#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace psgd {

std::string lower_case(std::string_view text);

inline std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

/// The candidate with the fewest edits from `word`; empty if there are none.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

/// "a, b, c", cut short when there are too many to read.
std::string listed(const std::vector<std::string>& items);

/// "1 worker", "2 workers".
std::string counted(std::size_t count, std::string_view noun);

/// A piece of a user's file, made short and printable for a message.
std::string excerpt(std::string_view text);

std::string format_bytes(double bytes);
std::string format_duration(double seconds);
std::string format_shape(const std::vector<std::size_t>& shape);

}  // namespace psgd
