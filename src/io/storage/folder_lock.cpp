#include "storage/folder_lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>
#include <thread>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "storage/atomic_file.hpp"

namespace psgd {
namespace {
namespace fs = std::filesystem;

flock whole_file_lock() {
  flock request{};
  request.l_type = F_WRLCK;
  request.l_whence = SEEK_SET;
  return request;
}

/// A file system without locks cannot tell, and must not keep a run from starting.
bool try_lock(int descriptor) {
  flock request = whole_file_lock();
  return fcntl(descriptor, F_OFD_SETLK, &request) == 0 || (errno != EAGAIN && errno != EACCES);
}

Error in_use(const fs::path& folder) {
  const fs::path file = FolderLock::file_in(folder);
  std::string holder;
  std::getline(std::ifstream(file), holder);
  return input_error(
      "{0}: another run is using this folder{1}; wait for it, end it with psgd_mpi stop {0}, or "
      "choose another folder with --out. If that run's node is lost, NFS may have kept its lock: "
      "then remove {2}",
      folder.string(), holder.empty() ? "" : fmt::format(" ({})", holder.substr(0, 100)),
      file.string());
}

}  // namespace

fs::path FolderLock::file_in(const fs::path& folder) { return folder / ".psgd_mpi.lock"; }

FolderLock::FolderLock(const fs::path& folder)
    : file_(file_in(folder)), descriptor_(open(file_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category());
  // The ranks of a run that was just killed may need a moment to die.
  for (const Stopwatch clock; !try_lock(descriptor_);) {
    if (clock.seconds() > 2) {
      close(descriptor_);
      throw in_use(folder);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  std::ofstream(file_) << fmt::format("process {} on {}\n{:x}\n", Process::self().pid,
                                      Process::self().host, std::random_device()());
  holder_ = read_text_file(file_);  // a full disk is for the first checkpoint to report
}

FolderLock::~FolderLock() { close(descriptor_); }

bool FolderLock::is_taken(const fs::path& folder) {
  const int descriptor = open(file_in(folder).c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  flock request = whole_file_lock();
  const bool held = fcntl(descriptor, F_OFD_GETLK, &request) == 0 && request.l_type != F_UNLCK;
  close(descriptor);
  return held;
}

bool FolderLock::is_in_place() const {
  std::ifstream file(file_);
  if (!file) return errno != ENOENT && errno != ENOTDIR && errno != ESTALE;
  std::string holder;
  std::getline(file, holder, '\0');
  return file.bad() || holder == holder_;
}

}  // namespace psgd
