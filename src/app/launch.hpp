#pragma once

#include <optional>

#include "commands.hpp"
#include "master/server.hpp"
#include "report/summary.hpp"
#include "setup/setup.hpp"
#include "storage/checkpoint_writer.hpp"

namespace psgd {

/// The server's side of one launch of a run, from claiming the folder to writing the results.
class Launch {
 public:
  /// Refuses a folder that is in use, or holds another run, before any data is loaded.
  Launch(const RunArguments& arguments, const Job& job, std::size_t ranks);

  /// Prints the result and returns the exit code if there is nothing to do.
  std::optional<ExitCode> finished_already();

  /// Once the data is loaded: settles the state to start from, and makes the folder ready.
  void prepare(const Job& resolved, Setup& setup);

  ExitCode solve(Transport& transport);

 private:
  void inform(const std::string& line) const;
  void say_finished(std::string_view why) const;
  void start_anew();
  void resume();
  [[nodiscard]] bool has_result() const;
  ExitCode finish(StopReason reason, const Outcome& outcome);

  const RunArguments& arguments_;
  const Stopwatch clock_;
  std::size_t ranks_;
  RunFolder folder_;
  Identity identity_;
  std::optional<Checkpoint> found_;

  const Job* job_ = nullptr;
  Setup* setup_ = nullptr;
  RunState state_;
  std::optional<CheckpointWriter> writer_;
  Summary facts_;
  std::optional<StopReason> ended_by_;  ///< if an earlier launch finished the run
};

}  // namespace psgd
