#pragma once

#include <fstream>
#include <optional>

#include "launch/launch.hpp"
#include "report/progress.hpp"
#include "storage/checkpoint_writer.hpp"

namespace psgd {

/// What goes on beside the server: periodic checkpoints, progress and the trace.
class Supervisor {
 public:
  Supervisor(const Job& job, const LaunchOptions& options, const FigureTable& figures,
             const Run& run, RunFolder& folder, CheckpointWriter& writer);

  void tick(const Run& run);
  void trace(const MergedUpdate& update, const RunState& state);

  /// For `psgd_mpi status`.
  void note_failure(const Run& run, const Error& failure);

 private:
  void write_progress(Summary progress);

  const LaunchOptions& options_;
  RunFolder& folder_;
  CheckpointWriter& writer_;
  const Stopwatch clock_;
  double checkpoint_every_;
  std::optional<ProgressLine> line_;
  std::ofstream trace_;
  std::future<void> writing_progress_;

  double last_checkpoint_time_ = 0;
  std::uint64_t last_checkpoint_step_;
  double next_look_ = 0;
  double next_progress_ = 0;
};

}  // namespace psgd
