#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace psgd {

/// Tells a batch script how one launch went, in lines of `key=value`. Under recovery the launcher's
/// exit code says nothing, and the folder's summary may be an earlier launch's.
class StatusFile {
 public:
  /// It drops what is added.
  StatusFile() = default;
  /// Clears the file, unless it is another kind of file or a live launch's. An empty path gives the
  /// default.
  explicit StatusFile(const std::filesystem::path& path);

  /// A line that cannot be written is left out, and so looks like a kill.
  void add(std::string_view key, const auto& value) const {
    append(fmt::format("{}={}\n", key, value));
  }

 private:
  void append(const std::string& line) const;

  std::shared_ptr<std::FILE> file_;
};

}  // namespace psgd
