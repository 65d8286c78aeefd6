#pragma once

#include <filesystem>
#include <functional>

#include "launch/status_file.hpp"
#include "solve/solve.hpp"

namespace psgd {

struct LaunchOptions {
  std::filesystem::path folder;  ///< by default the job's `output.dir`, or its name with ".out"
  bool resume = false;           ///< insist on a checkpoint
  bool fresh = false;            ///< move an earlier run aside
  bool quiet = false;
  bool trace = false;
  /// Asked often; true stops the run with a checkpoint.
  std::function<bool()> is_signalled = [] { return false; };
  StatusFile status;
  /// Takes all that is meant for the user, on any thread.
  Say say = psgd::say;
};

std::filesystem::path output_folder(const LaunchOptions& options, const Job& job);

/// `solve` with an output folder: it goes on with what the folder holds, writes checkpoints,
/// prints progress and stores the results. Every rank calls it, with a null `runtime` if there is
/// only one. The server's exit code, or its exception, stands for the run.
ExitCode launch(const std::function<Job()>& read_job, const LaunchOptions& options,
                Runtime* runtime, const Catalog& catalog = Catalog::standard());

}  // namespace psgd
