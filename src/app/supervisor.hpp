#pragma once

#include <fstream>
#include <optional>

#include "commands.hpp"
#include "master/server.hpp"
#include "report/progress.hpp"
#include "report/summary.hpp"
#include "storage/checkpoint_writer.hpp"

namespace psgd {

/// What goes on beside the server: periodic checkpoints, progress, the trace, and requests to stop.
class Supervisor final : public Observer {
 public:
  /// `launch_clock` began before the data was loaded.
  Supervisor(const RunArguments& arguments, const Job& job, const Settings& settings,
             RunFolder& folder, CheckpointWriter& writer, const Summary& facts,
             const Stopwatch& launch_clock, const RunState& state);

  std::optional<StopReason> tick(const RunState& state) override;
  void merged(const MergedUpdate& update, const RunState& state) override;

  /// Waits for its files.
  void finish();
  /// For `psgd_mpi status`.
  void note_failure(const RunState& state, const Error& failure);

 private:
  [[nodiscard]] Summary progress_of(const RunState& state) const;

  const Settings& settings_;
  RunFolder& folder_;
  CheckpointWriter& writer_;
  const Summary& facts_;
  const Stopwatch& clock_;
  std::optional<double> wall_time_;
  double checkpoint_every_;
  std::optional<ProgressLine> line_;
  bool traces_;
  std::ofstream trace_;
  std::future<void> writing_progress_;

  double last_checkpoint_time_;
  std::uint64_t last_checkpoint_step_;
  double next_look_ = 0;
  double next_progress_ = 0;
};

}  // namespace psgd
