#include "storage/atomic_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>

#include "base/error.hpp"

namespace psgd {
namespace {
namespace fs = std::filesystem;

void sync(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  // Some file systems cannot sync a folder, and say so with EINVAL.
  const int failure = descriptor < 0 || (fsync(descriptor) != 0 && errno != EINVAL) ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  if (failure != 0) throw std::system_error(failure, std::generic_category());
}

fs::path temporary_for(const fs::path& path) {
  return path.parent_path() / fmt::format(".{}.partial", path.filename().string());
}

void keep_as(const fs::path& path, const fs::path& previous) {
  const fs::path link = temporary_for(previous);
  fs::remove(link);
  std::error_code no_hard_links;
  fs::create_hard_link(path, link, no_hard_links);
  fs::rename(no_hard_links ? path : link, previous);
  fs::remove(link);  // a rename does nothing where both names are one file already
}

}  // namespace

void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& write,
                  const fs::path& previous) {
  const fs::path temporary = temporary_for(path);
  try {
    write(temporary);
    sync(temporary);
    if (!previous.empty() && fs::exists(path)) keep_as(path, previous);
    fs::rename(temporary, path);
    sync(fs::absolute(path).parent_path());
  } catch (const std::exception& failure) {
    std::error_code ignored;
    fs::remove(temporary, ignored);
    throw solver_error(
        "{}: cannot be written ({}); free some space or quota, and run the same command again",
        path.string(), failure.what());
  }
}

void replace_text_file(const fs::path& path, std::string_view text) {
  replace_file(path, [&](const fs::path& temporary) {
    std::ofstream stream(temporary, std::ios::binary);
    stream << text;
    stream.close();
    if (!stream) throw std::system_error(errno, std::generic_category());
  });
}

std::string read_text_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace psgd
