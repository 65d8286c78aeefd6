#include "storage/run_folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>

#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "storage/atomic_file.hpp"
#include "storage/hdf5_file.hpp"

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

bool is_absent(const fs::path& file) {
  std::error_code ignored;
  return !fs::exists(fs::symlink_status(file, ignored));
}

fs::path unused_name(const std::string& stem) {
  fs::path name;
  for (int number = 1; name.empty() || fs::exists(name); ++number)
    name = fmt::format("{}.{}", stem, number);
  return name;
}

}  // namespace

RunFolder::~RunFolder() {
  if (lock_descriptor_ < 0) return;
  std::error_code ignored;
  if (made_folder_ && existing_outputs().empty()) {
    fs::remove(lock(), ignored);
    fs::remove(folder_, ignored);
  }
  close(lock_descriptor_);
}

void RunFolder::claim() {
  std::error_code failure;
  made_folder_ = fs::create_directories(folder_, failure);
  const int descriptor = failure ? -1 : open(lock().c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0 || access(folder_.c_str(), W_OK) != 0) {
    throw input_error("{}: cannot write to this output folder ({}); choose another with --out",
                      folder_.string(), failure ? failure.message() : std::strerror(errno));
  }
  // The ranks of a run that was just killed may need a moment to die.
  for (const Stopwatch clock; !try_lock(descriptor);) {
    if (clock.seconds() > 2) {
      close(descriptor);
      throw input_error(
          "{0}: another run is using this folder; wait for it, end it with psgd_mpi stop {0}, or "
          "choose another folder with --out",
          folder_.string());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  lock_descriptor_ = descriptor;
  fs::remove(stop_request(), failure);
}

bool RunFolder::is_live() const {
  const int descriptor = open(lock().c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  flock request = whole_file_lock();
  const bool held = fcntl(descriptor, F_OFD_GETLK, &request) == 0 && request.l_type != F_UNLCK;
  close(descriptor);
  return held;
}

std::optional<Checkpoint> RunFolder::read_newest_checkpoint(
    const std::function<void(const std::string&)>& say) {
  std::vector<std::string> damage;
  for (const fs::path& file : {checkpoint(), previous_checkpoint()}) {
    if (!fs::exists(file)) continue;
    try {
      Checkpoint found = read_checkpoint(file);
      newest_is_damaged_ = !damage.empty();
      if (file != checkpoint()) {
        say(fmt::format("{}; falling back to the previous checkpoint, from step {}",
                        damage.empty() ? checkpoint().string() + " is missing" : damage.front(),
                        found.state.done.steps));
      }
      return found;
    } catch (const Hdf5Error& failure) {
      damage.push_back(fmt::format("{} is damaged ({})", file.string(), failure.what()));
    }
  }
  if (damage.empty()) return std::nullopt;
  throw input_error(
      "no checkpoint can be read: {}; restore a copy, or start anew with --fresh, which keeps the "
      "old files",
      listed(damage));
}

void RunFolder::save_checkpoint(const Checkpoint& newest) {
  // A damaged file must not take the place of the good one before it.
  if (std::exchange(newest_is_damaged_, false))
    fs::rename(checkpoint(), unused_name((folder_ / "checkpoint.damaged").string()));
  replace_file(
      checkpoint(), [&](const fs::path& file) { write_checkpoint(file, newest); },
      previous_checkpoint());
}

std::vector<fs::path> RunFolder::existing_outputs() const {
  std::vector<fs::path> files{result(),    summary(), report(),   png(),
                              tiff(),      trace(),   progress(), previous_checkpoint(),
                              checkpoint()};
  std::erase_if(files, is_absent);
  return files;
}

void RunFolder::require_no_outputs() const {
  if (existing_outputs().empty()) return;
  throw input_error(
      "{}: this file has no checkpoint beside it, and a new run would overwrite it; choose another "
      "folder with --out, or use --fresh to move it aside",
      existing_outputs().front().string());
}

std::optional<fs::path> RunFolder::move_outputs_aside() const {
  return move_aside(existing_outputs());
}

std::optional<fs::path> RunFolder::move_aside(std::vector<fs::path> files) const {
  std::erase_if(files, is_absent);
  if (files.empty()) return std::nullopt;
  fs::path aside = unused_name(fs::canonical(folder_).string());
  fs::create_directory(aside);
  for (const fs::path& file : files) fs::rename(file, aside / file.filename());
  return aside;
}

std::optional<fs::path> RunFolder::clear_results(bool is_irreplaceable) const {
  const std::vector<fs::path> files{summary(), result(), report(), png(), tiff()};
  if (is_irreplaceable) return move_aside(files);
  for (const fs::path& file : files) fs::remove(file);
  return std::nullopt;
}

}  // namespace psgd
