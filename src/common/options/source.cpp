#include <fnmatch.h>

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/text.hpp"
#include "options/source.hpp"

namespace psgd {
namespace {
namespace fs = std::filesystem;

/// Pads each run of digits, so that "proj_9" sorts before "proj_10".
std::string natural_key(const fs::path& path) {
  std::string key;
  std::string digits;
  for (const char c : lower_case(path.filename().string()) + '\0') {
    if (std::isdigit(static_cast<unsigned char>(c)) != 0) {
      digits += c;
      continue;
    }
    if (!digits.empty()) key += fmt::format("{:0>24}", digits);
    digits.clear();
    key += c;
  }
  return key + path.filename().string();
}

bool is_image(const fs::path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension == ".tif" || extension == ".tiff" || extension == ".png";
}

}  // namespace

Source Source::parse(const std::string& text, const fs::path& base) {
  std::error_code ignored;
  if (fs::exists(base / text, ignored)) return {base / text, ""};
  for (std::size_t colon = text.find(':'); colon != std::string::npos;
       colon = text.find(':', colon + 1)) {
    const fs::path file = base / text.substr(0, colon);
    if (fs::is_regular_file(file, ignored)) return {file, text.substr(colon + 1)};
  }
  return {base / text, ""};
}

std::vector<fs::path> Source::files() const {
  if (input) throw input_error("{}: this must be a file, and not an array", path.string());
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored)) return {path};
  const bool folder = fs::is_directory(path, ignored);
  if (!folder && fs::exists(path, ignored)) {
    throw input_error("{}: not a regular file; every rank must be able to read it from the start",
                      path.string());
  }
  const std::string pattern = folder ? "*" : path.filename().string();
  std::vector<std::pair<std::string, fs::path>> found;
  const fs::path directory = folder ? path : path.has_parent_path() ? path.parent_path() : ".";
  for (const auto& entry : fs::directory_iterator(directory, ignored)) {
    if (is_image(entry.path()) &&
        fnmatch(pattern.c_str(), entry.path().filename().c_str(), FNM_PERIOD) == 0) {
      found.emplace_back(natural_key(entry.path()), entry.path());
    }
  }
  if (found.empty() && (folder || pattern.find_first_of("*?[") != std::string::npos)) {
    throw input_error(
        "{}: there is no TIFF or PNG file here; name a file, or a folder or pattern of images",
        path.string());
  }
  if (found.empty()) {
    throw input_error(
        "{}: no such file; paths in a job start at the job's folder, those on the command line at "
        "the current one",
        path.string());
  }
  std::ranges::sort(found);
  std::vector<fs::path> paths;
  paths.reserve(found.size());
  for (const auto& entry : found) paths.push_back(entry.second);
  return paths;
}

}  // namespace psgd
