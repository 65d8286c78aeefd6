#include "storage/atomic_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <system_error>

#include "storage/hdf5_file.hpp"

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

Error write_error(const fs::path& path, std::string_view cause) {
  static const std::map<int, std::string_view> remedies{
      {ENOSPC, "free some space"},
      {EDQUOT, "free some of your quota"},
      {EFBIG, "raise the limit on a file's size (ulimit -f)"},
      {EACCES, "make the folder writable"},
      {EPERM, "make the folder writable"},
      {EROFS, "move the folder to a file system that can be written"},
      {EISDIR, "move away the folder of that name"},
      {ENOENT, "see that its folder exists"},
      {EMFILE, "raise the limit on open files (ulimit -n)"}};
  std::string_view remedy = "check the file system";
  for (const auto& [number, own] : remedies) {
    if (cause.find(std::strerror(number)) != std::string_view::npos) remedy = own;
  }
  return solver_error("{}: cannot be written ({}); {}, and run the same command again",
                      path.string(), cause, remedy);
}

void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& write,
                  const Replacing& how) {
  const fs::path temporary = temporary_for(path);
  const auto clean_up = [&] {
    how.require_leave();
    std::error_code ignored;
    fs::remove(temporary, ignored);
  };
  how.require_leave();
  try {
    write(temporary);
    sync(temporary);
    how.require_leave();
    if (!how.previous.empty() && fs::exists(path)) keep_as(path, how.previous);
    fs::rename(temporary, path);
    sync(fs::absolute(path).parent_path());
  } catch (const std::system_error& failure) {
    clean_up();
    throw write_error(path, failure.code().message());
  } catch (const Hdf5Error& failure) {
    clean_up();
    throw write_error(path, failure.what());
  } catch (const std::exception&) {
    clean_up();
    throw;
  }
}

void replace_text_file(const fs::path& path, std::string_view text, const Replacing& how) {
  replace_file(
      path,
      [&](const fs::path& temporary) {
        std::ofstream stream(temporary, std::ios::binary);
        stream << text;
        stream.close();
        if (!stream) throw std::system_error(errno, std::generic_category());
      },
      how);
}

std::string read_text_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace psgd
