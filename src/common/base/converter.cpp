#include "base/converter.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>

#include "base/error.hpp"
#include "base/text.hpp"

namespace psgd {

Converter::Converter(const std::string& from, const std::string& to) {
  iconv_t state = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<std::intptr_t>(state) == -1) {
    throw input_error(
        R"(problem.encoding: "{}" is unknown; "iconv -l" lists the names, such as "windows-1252" and "utf-16")",
        excerpt(from));
  }
  state_.reset(state, iconv_close);
}

std::size_t Converter::append(std::string_view text, std::string& out) {
  char* from = const_cast<char*>(text.data());
  std::size_t left = text.size();
  for (bool is_full = true; is_full;) {
    std::array<char, 4096> piece;
    char* to = piece.data();
    std::size_t room = piece.size();
    is_full = iconv(state_.get(), &from, &left, &to, &room) == SIZE_MAX && errno == E2BIG;
    out.append(piece.data(), to);
  }
  return text.size() - left;
}

std::string valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 128; })) return std::string(text);
  thread_local Converter strict("UTF-8", "UTF-16LE");  // which has no room for a false code point
  std::string valid;
  for (std::string unused; !text.empty(); unused.clear()) {
    const std::size_t used = strict.append(text, unused);
    valid.append(text.substr(0, used)).append(used < text.size() ? "\uFFFD" : "");
    text.remove_prefix(std::min(used + 1, text.size()));
  }
  return valid;
}

}  // namespace psgd
