#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "options/inputs.hpp"
#include "options/read_options.hpp"

namespace psgd {

/// A file, folder or pattern, and the name of an array inside it; or an input in memory.
struct Source {
  std::filesystem::path path;  ///< of an input in memory, its key
  std::string member;
  std::shared_ptr<const Input> input;
  ReadOptions reading;

  /// Splits "file.h5:/path" at the colon that follows an existing file.
  static Source parse(const std::string& text, const std::filesystem::path& base);

  /// The one file, or the images of a folder or pattern in natural order. Throws if there are none.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  /// Null unless it is such.
  [[nodiscard]] const Functions* functions() const { return std::get_if<Functions>(input.get()); }
  [[nodiscard]] std::string label() const {
    return path.string() + (member.empty() ? "" : ":" + member);
  }
};

}  // namespace psgd
