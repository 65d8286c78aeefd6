#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace psgd {

/// The C library's conversion between two encodings of text.
class Converter {
 public:
  Converter(const std::string& from, const std::string& to);

  /// Converts up to the first character that is invalid or incomplete. Returns the bytes used.
  std::size_t append(std::string_view text, std::string& out);

 private:
  std::shared_ptr<void> state_;
};

/// With U+FFFD for each byte that is no part of a UTF-8 character.
std::string valid_utf8(std::string_view text);
inline bool is_utf8(std::string_view text) { return valid_utf8(text) == text; }

}  // namespace psgd
