#pragma once

#include <fstream>
#include <optional>

#include "launch/launch.hpp"
#include "report/progress.hpp"
#include "storage/checkpoint_writer.hpp"

namespace psgd {

/// What goes on beside the server: periodic checkpoints, progress, the trace, and requests to stop.
class Supervisor {
 public:
  /// `launch_clock` began before the data was loaded.
  Supervisor(const Job& job, const LaunchOptions& options, const FigureTable& figures,
             const Run& run, RunFolder& folder, CheckpointWriter& writer,
             const Stopwatch& launch_clock);

  std::optional<StopReason> tick(const Run& run);
  void trace(const MergedUpdate& update, const RunState& state);

  /// Waits for its files.
  void finish();
  /// For `psgd_mpi status`.
  void note_failure(const Run& run, const Error& failure);

 private:
  const LaunchOptions& options_;
  RunFolder& folder_;
  CheckpointWriter& writer_;
  const Stopwatch& clock_;
  std::optional<double> wall_time_;
  double checkpoint_every_;
  std::optional<ProgressLine> line_;
  std::ofstream trace_;
  std::future<void> writing_progress_;

  double last_checkpoint_time_;
  std::uint64_t last_checkpoint_step_;
  double next_look_ = 0;
  double next_progress_ = 0;
};

}  // namespace psgd
