#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace psgd {

struct Replacing {
  /// Unless it is empty, the old file is kept under this name.
  std::filesystem::path previous;
  /// Throws if the folder may not be written. Asked before the file is begun and when it is done.
  std::function<void()> require_leave = [] {};
};

/// Has `write` fill a temporary file, syncs it and renames it to `path`. Whenever the process is
/// killed or the disk is full, `path` is the old file or the new one, and whole.
void replace_file(const std::filesystem::path& path,
                  const std::function<void(const std::filesystem::path&)>& write,
                  const Replacing& how = {});

void replace_text_file(const std::filesystem::path& path, std::string_view text,
                       const Replacing& how = {});

/// With the remedy that fits the system's words for the cause.
Error write_error(const std::filesystem::path& path, std::string_view cause);

/// Empty if the file cannot be read.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace psgd
