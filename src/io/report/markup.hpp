#pragma once

#include <string>
#include <string_view>

namespace psgd {

/// Text that stays text in an HTML element or attribute.
inline std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool is_special = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
    safe += is_special ? "&#" + std::to_string(static_cast<int>(c)) + ";" : std::string(1, c);
  }
  return safe;
}

/// `content` is HTML already.
inline std::string figure(std::string_view title, const std::string& content,
                          std::string_view style = "") {
  return "<figure class=\"" + std::string(style) + "\"><figcaption>" + escaped(title) +
         "</figcaption>" + content + "</figure>\n";
}

}  // namespace psgd
