#include "launch/launch.hpp"

#include "launch/folder_run.hpp"
#include "protocol/simulated_transport.hpp"

namespace psgd {

std::filesystem::path output_folder(const LaunchOptions& options, const Job& job) {
  if (!options.folder.empty()) return options.folder;
  if (const auto named = job.text("output.dir")) return job.values().at("output.dir").base / *named;
  return job.file().stem().string() + ".out";
}

ExitCode launch(const std::function<Job()>& read_job, const LaunchOptions& options,
                Runtime* runtime, const Catalog& catalog) {
  std::optional<Job> job;
  std::optional<FolderRun> folder;
  bool is_finished = false;
  const auto open_folder = [&](Collective& collective) {
    if (!job) job = read_job();
    if (collective.is_root && !folder)
      is_finished = folder.emplace(*job, options, catalog).finished_already();
    is_finished = collective.max(is_finished ? 1 : 0) > 0;
  };
  SimulatedRuntime alone;
  Runtime& ranks = runtime != nullptr ? *runtime : alone;
  // `solve` reports these losses too.
  ranks.outlast([&] { ranks.together(open_folder); }, [] { return true; });
  if (is_finished) return folder ? folder->stored_exit_code() : ExitCode::finished;
  if (folder) return folder->solve(runtime);
  solve(*job, {.runtime = runtime, .catalog = &catalog});
  return ExitCode::finished;
}

}  // namespace psgd
