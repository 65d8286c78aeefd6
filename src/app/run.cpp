#include "commands.hpp"
#include "launch.hpp"
#include "protocol/memory_transport.hpp"
#include "report/progress.hpp"
#include "worker/worker.hpp"

namespace psgd {
namespace {

ExitCode run_in_one_process(const RunArguments& arguments) {
  Job job = Job::load(arguments.job.file, arguments.job.assignments);
  Launch launch(arguments, job, 1);
  if (const auto done = launch.finished_already()) return *done;

  std::vector<Setup> setups(job.count_or("parallel.workers", 1));
  std::vector<Job> jobs(setups.size(), job);
  {
    const auto notice = arguments.quiet ? nullptr : std::make_unique<LoadingNotice>();
    run_local_collective(setups.size(), [&](Collective& collective) {
      setups[collective.share.index] = set_up(jobs[collective.share.index], collective);
    });
  }
  std::vector<Worker> workers;
  workers.reserve(setups.size());
  for (Setup& setup : setups) workers.emplace_back(*setup.problem, setup.settings, workers.size());
  const Settings& settings = setups[0].settings;
  Costs costs;
  costs.evaluation = costs.step * static_cast<double>(settings.shard_sizes[0]) / 2;
  const auto handle = [&](std::size_t index, const Message& message, Outbox& outbox) {
    workers[index].handle(message, outbox);
  };
  MemoryTransport transport(workers.size(), handle, settings.seed, costs);
  launch.prepare(jobs[0], setups[0]);
  return launch.solve(transport);
}

void require_one_version(Collective& collective) {
  const std::string version = fmt::format("{} (protocol {})", PSGD_VERSION, protocol_version);
  const std::vector<std::string> all = collective.gather_bytes(version);
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    if (all[rank] != all[0])
      throw input_error(
          "rank {} runs psgd_mpi {}, but rank 0 runs {}; install one release on all nodes", rank,
          all[rank], all[0]);
  }
}

ExitCode run_on_ranks(const RunArguments& arguments, const World& world) {
  const auto collective = world.collective();
  require_one_version(*collective);
  Job job;
  std::optional<Launch> launch;
  std::optional<ExitCode> done;
  collective->together([&] {
    job = Job::load(arguments.job.file, arguments.job.assignments);
    if (collective->is_root) done = launch.emplace(arguments, job, world.size()).finished_already();
  });
  if (collective->max(done ? 1 : 0) > 0) return done.value_or(ExitCode::finished);

  Setup setup;
  collective->together([&] {
    const auto notice = arguments.quiet || !launch ? nullptr : std::make_unique<LoadingNotice>();
    job.count_or("parallel.workers", collective->share.count);
    setup = set_up(job, *collective);
  });
  collective->together([&] {
    if (launch) launch->prepare(job, setup);
  });
  if (launch) return launch->solve(*world.server_transport());
  Worker worker(*setup.problem, setup.settings, collective->share.index);
  world.serve([&](const Message& message, Outbox& outbox) { worker.handle(message, outbox); });
  return ExitCode::finished;
}

}  // namespace

ExitCode run_command(const RunArguments& arguments, const World& world) {
  return world.size() == 1 ? run_in_one_process(arguments) : run_on_ranks(arguments, world);
}

}  // namespace psgd
