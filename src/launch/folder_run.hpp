#pragma once

#include <optional>

#include "launch/folder_slabs.hpp"
#include "launch/launch.hpp"
#include "launch/stop_requests.hpp"
#include "launch/supervisor.hpp"

namespace psgd {

/// The server's side of one launch, from claiming the folder to writing the results.
class FolderRun final : private Observer {
 public:
  /// Refuses a folder that is in use, or holds another run, before any data is loaded.
  FolderRun(const Job& job, const LaunchOptions& options, const Catalog& catalog);

  /// If there is nothing to do, it prints the result.
  bool finished_already();
  /// That of the result in the folder.
  [[nodiscard]] ExitCode stored_exit_code() const;

  ExitCode solve(Runtime* runtime);

 private:
  void note(const std::string& line) override;
  void started(const Run& run) override;
  std::optional<StopReason> tick(const Run& run) override {
    supervisor_->tick(run);
    return interruption();
  }
  std::optional<StopReason> interruption() override {
    return keeps_result_ ? StopReason::requested : requests_.reason();
  }
  void merged(const MergedUpdate& update, const Run& run) override {
    supervisor_->trace(update, run.state());
  }
  SlabStore* slab_store() override { return &slabs_; }
  void stopped(const Run& run) override;
  void lost(const std::string& line) override { options_.say("warning: " + line); }
  void regrouping(const Checkpoint& checkpoint) override;
  void failed(const Run& run, const Error& error) override;

  /// Runs `write` on the folder. If that is no longer this run's, it runs on a new one and throws.
  void keep(const std::function<void(RunFolder&)>& write);
  void start_anew(const Run& run);
  void keep_later_result();
  [[nodiscard]] bool has_result() const;
  void say_finished(std::string_view why) const;

  const Job& job_;
  const LaunchOptions& options_;
  Context context_;

  RunFolder folder_;
  CheckpointWriter writer_;
  StopRequests requests_;
  FolderSlabs slabs_{folder_};
  /// None without a checkpoint, and empty if that is of a run that has not finished.
  std::optional<std::string> stored_reason_;
  std::uint64_t stored_steps_ = 0;
  bool keeps_result_ = false;
  bool has_started_ = false;
  std::optional<LoadingNotice> loading_;
  std::optional<Supervisor> supervisor_;
};

}  // namespace psgd
