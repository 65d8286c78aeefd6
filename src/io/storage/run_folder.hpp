#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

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
  [[nodiscard]] std::filesystem::path stop_request() const { return folder_ / "stop-requested"; }

  /// Makes the folder if need be and locks it. The system drops the lock when its process dies.
  void claim();
  /// Whether a run holds the lock.
  [[nodiscard]] bool is_live() const;

  /// The newest checkpoint that is whole; none in a folder with no checkpoint at all. `say` is
  /// told when it is not the newest. Throws if all are damaged.
  std::optional<Checkpoint> read_newest_checkpoint(
      const std::function<void(const std::string&)>& say);
  void save_checkpoint(const Checkpoint& newest);

  /// For a folder with no checkpoint: throws if a new run would overwrite a file.
  void require_no_outputs() const;
  /// Moves the run's files to a new folder beside this one, and returns it if there were any.
  [[nodiscard]] std::optional<std::filesystem::path> move_outputs_aside() const;
  /// For a run that goes on, whose earlier result is no longer its result. One that the checkpoint
  /// cannot make again is moved aside in the same way; any other is removed.
  [[nodiscard]] std::optional<std::filesystem::path> clear_results(bool is_irreplaceable) const;

 private:
  [[nodiscard]] std::filesystem::path lock() const { return folder_ / ".psgd_mpi.lock"; }
  [[nodiscard]] std::vector<std::filesystem::path> existing_outputs() const;

  [[nodiscard]] std::optional<std::filesystem::path> move_aside(
      std::vector<std::filesystem::path> files) const;

  std::filesystem::path folder_;
  int lock_descriptor_ = -1;
  bool made_folder_ = false;
  bool newest_is_damaged_ = false;
};

}  // namespace psgd
