#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "storage/atomic_file.hpp"
#include "storage/folder_lock.hpp"
#include "storage/stored_run.hpp"

namespace psgd {

/// The files of one run. Other files in the folder are never touched.
class RunFolder {
 public:
  explicit RunFolder(std::filesystem::path folder) : folder_(std::move(folder)) {}
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  /// Releases a claim, and removes a folder that this run made and left empty.
  ~RunFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return folder_; }
  [[nodiscard]] std::filesystem::path checkpoint() const { return folder_ / "checkpoint.h5"; }
  [[nodiscard]] std::filesystem::path previous_checkpoint() const {
    return folder_ / "checkpoint.previous.h5";
  }
  [[nodiscard]] std::filesystem::path result() const { return folder_ / "result.h5"; }
  [[nodiscard]] std::filesystem::path summary() const { return folder_ / "summary.json"; }
  [[nodiscard]] std::filesystem::path progress() const { return folder_ / "progress.json"; }
  [[nodiscard]] std::filesystem::path report() const { return folder_ / "report.html"; }
  [[nodiscard]] std::filesystem::path trace() const { return folder_ / "trace.csv"; }
  [[nodiscard]] std::filesystem::path png() const { return folder_ / "x.png"; }
  [[nodiscard]] std::filesystem::path tiff() const { return folder_ / "x.tif"; }
  [[nodiscard]] std::filesystem::path slabs() const { return folder_ / "checkpoint.slabs"; }
  [[nodiscard]] std::filesystem::path stop_request() const { return folder_ / "stop-requested"; }

  /// Makes the folder if need be, and locks it.
  void claim();
  /// Whether a run holds the lock.
  [[nodiscard]] bool is_live() const { return FolderLock::is_taken(folder_); }
  /// Whether it looks like the folder of some run.
  [[nodiscard]] bool is_used() const;

  // For a folder that was claimed.
  /// False once it was deleted or moved, or another run has taken it.
  [[nodiscard]] bool is_own() const { return lock_->is_in_place(); }
  void require_own() const;
  /// Every write must go by this, so that it never lands among another run's files.
  [[nodiscard]] Replacing if_own() const {
    return {.require_leave = [this] { require_own(); }};
  }
  /// A name beside this folder that is free.
  [[nodiscard]] std::filesystem::path free_sibling() const;

  /// The newest checkpoint that is whole; none in a folder with no checkpoint at all. `say` is
  /// told when it is not the newest. Throws if all are damaged.
  std::optional<Checkpoint> read_newest_checkpoint(
      const std::function<void(const std::string&)>& say);
  void save_checkpoint(const Checkpoint& newest);

  /// For a folder with no checkpoint: throws if a new run would overwrite a file.
  void require_no_outputs() const;
  /// Moves the run's files to a new folder, and returns it if there were any. That lies beside this
  /// one, or else within it.
  [[nodiscard]] std::optional<std::filesystem::path> move_outputs_aside() const;
  /// The same for the result alone.
  [[nodiscard]] std::optional<std::filesystem::path> move_results_aside() const;

 private:
  [[nodiscard]] std::vector<std::filesystem::path> existing_outputs() const;

  [[nodiscard]] std::optional<std::filesystem::path> move_aside(
      std::vector<std::filesystem::path> files) const;

  std::filesystem::path folder_;
  std::filesystem::path real_path_;
  std::optional<FolderLock> lock_;
  bool made_folder_ = false;
  bool newest_is_damaged_ = false;
};

}  // namespace psgd
