#include "storage/run_folder.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/text.hpp"
#include "numerics/kernels.hpp"
#include "storage/hdf5_file.hpp"

namespace psgd {
namespace {
namespace fs = std::filesystem;

bool is_absent(const fs::path& file) {
  std::error_code ignored;
  return !fs::exists(fs::symlink_status(file, ignored));
}

fs::path unused_name(const std::string& stem) {
  fs::path name;
  for (int number = 1; name.empty() || !is_absent(name); ++number)
    name = fmt::format("{}.{}", stem, number);
  return name;
}

}  // namespace

RunFolder::~RunFolder() {
  if (!lock_ || !made_folder_ || !is_own() || !existing_outputs().empty()) return;
  std::error_code ignored;
  fs::remove(FolderLock::file_in(folder_), ignored);
  fs::remove(folder_, ignored);
}

void RunFolder::claim() try {
  made_folder_ = fs::create_directories(folder_);
  if (access(folder_.c_str(), W_OK) != 0) throw std::system_error(errno, std::generic_category());
  real_path_ = fs::canonical(folder_);
  lock_.emplace(folder_);
  fs::remove(stop_request());
} catch (const std::system_error& failure) {
  throw input_error("{}: cannot write to this output folder ({}); choose another with --out",
                    folder_.string(), failure.code().message());
}

bool RunFolder::is_used() const {
  return !is_absent(FolderLock::file_in(folder_)) || !is_absent(checkpoint());
}

void RunFolder::require_own() const {
  if (!is_own())
    throw solver_error("{}: this folder was deleted, moved or taken by another run",
                       folder_.string());
}

fs::path RunFolder::free_sibling() const { return unused_name(real_path_.string()); }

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
  if (!std::isfinite(squared_norm(newest.state.x)))
    throw solver_error("the run diverged by step {}: x is no longer finite",
                       newest.state.done.steps);
  require_own();
  const std::lock_guard turn(turn_with_files());
  // A damaged file must not take the place of the good one before it.
  if (std::exchange(newest_is_damaged_, false))
    fs::rename(checkpoint(), unused_name((folder_ / "checkpoint.damaged").string()));
  replace_file(checkpoint(), [&](const fs::path& file) { write_checkpoint(file, newest); },
               {previous_checkpoint(), if_own().require_leave});
}

std::vector<fs::path> RunFolder::existing_outputs() const {
  std::vector<fs::path> files{result(),    summary(), report(),
                              png(),       tiff(),    trace(),
                              progress(),  slabs(),   previous_checkpoint(),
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
  require_own();
  fs::path aside = free_sibling();
  std::error_code failure;
  if (fs::create_directory(aside, failure))
    fs::rename(files.front(), aside / files.front().filename(), failure);
  // This folder is a mount point, or the one above cannot be written.
  if (failure) {
    fs::remove(aside, failure);
    aside = unused_name((folder_ / "earlier").string());
    fs::create_directory(aside);
  }
  std::erase_if(files, is_absent);
  for (const fs::path& file : files) fs::rename(file, aside / file.filename());
  return aside;
}

std::optional<fs::path> RunFolder::move_results_aside() const {
  return move_aside({summary(), result(), report(), png(), tiff()});
}

}  // namespace psgd
