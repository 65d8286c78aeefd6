#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace psgd {

/// Has `write` fill a temporary file, syncs it and renames it to `path`. Whenever the process is
/// killed or the disk is full, `path` is the old file or the new one, and whole. The old one is
/// kept as `previous`, unless that is empty.
void replace_file(const std::filesystem::path& path,
                  const std::function<void(const std::filesystem::path&)>& write,
                  const std::filesystem::path& previous = {});

void replace_text_file(const std::filesystem::path& path, std::string_view text);

/// Empty if the file cannot be read.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace psgd
