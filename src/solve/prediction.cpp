#include "solve/prediction.hpp"

#include "protocol/simulated_transport.hpp"
#include "solve/solve.hpp"

namespace psgd {
namespace {

/// More would only repeat the picture, or not fit in one process.
constexpr std::size_t most_simulated = 32;

Holdings holdings_of(const Problem& problem, double shard_bytes, std::size_t workers) {
  const Shard& shard = *problem.shard;
  const auto bytes = static_cast<double>(bytes_of(shard.description.precision));
  Holdings all{.workers = static_cast<double>(workers),
               .x = bytes * static_cast<double>(shard.description.unknowns),
               .shard = shard_bytes / static_cast<double>(workers)};
  const auto touched_by = [&](std::size_t first, std::size_t end) {
    std::vector<std::size_t> equations(end - first);
    std::iota(equations.begin(), equations.end(), first);
    return bytes * static_cast<double>(region_size(shard.region_of(equations)));
  };
  const std::size_t sampled = std::min(workers, most_simulated);
  for (std::size_t k = 0; k < sampled; ++k) {
    const Share share{k * workers / sampled, workers};
    const double own = touched_by(share.run_begin(shard.size()), share.run_end(shard.size()));
    all.footprint = std::max(all.footprint, own);
    all.footprints += own * all.workers / static_cast<double>(sampled);
  }
  all.batch = std::min(all.footprint, touched_by(0, shard.groups().front().end));
  return all;
}

/// Ends a run once it can be foretold, or when a stack's slabs begin.
struct Trial final : Observer {  // NOLINT(bugprone-exception-escape): as for RunRecord
  void started(const Run& run) override {
    if (!summary.is_null()) is_at_slabs = true;
    if (is_at_slabs) return;
    summary = run.progress();
    loading = std::exchange(clock, {}).seconds();
  }

  std::optional<StopReason> tick(const Run& run) override {
    constexpr double enough = 15;
    constexpr double most = 60;
    if (is_at_slabs) return StopReason::requested;
    seconds = clock.seconds();
    steps = static_cast<double>(run.state().done.steps);
    simulated = runtime->clock().now;
    if (seconds < enough || (!(left = run.forecast()) && seconds < most)) return std::nullopt;
    is_cut = true;
    return StopReason::requested;
  }

  const SimulatedRuntime* runtime = nullptr;
  Stopwatch clock;
  Summary summary;
  double loading = 0;
  double seconds = 0;
  double steps = 0;
  double simulated = 0;  ///< in steps of one worker
  std::optional<double> left;
  bool is_cut = false;
  bool is_at_slabs = false;
};

}  // namespace

RankBytes predict_memory(const Job& job, const Setup& alone, double shard_bytes,
                         std::size_t workers) {
  const std::optional<Stack>& stack = alone.problem.stack;
  const Holdings holdings = holdings_of(alone.problem, shard_bytes,
                                        stack ? std::min(workers, stack->pilot_workers) : workers);
  RankBytes bytes = alone.plan->memory(holdings);
  if (!stack) return bytes;
  const auto height =
      static_cast<double>(slab_height(job, alone, stack->images - stack->pilot.size(), workers));
  // Half of that is the penalty's.
  const double slab = height * stack->bytes_an_image * (alone.plan->pace().ends_itself ? 1 : 0.45);
  bytes.worker = std::max(bytes.worker, holdings.shard + slab);
  return bytes;
}

std::optional<double> predict_seconds(const Job& job, std::size_t workers) {
  const std::size_t simulated = std::min(workers, most_simulated);
  SimulatedRuntime runtime(simulated, 0, {.step = 1, .evaluation = 0, .latency = 0, .spread = 0});
  Trial trial;
  trial.runtime = &runtime;
  solve(job, {.runtime = &runtime, .observer = &trial});
  if (trial.is_cut && (!trial.left || trial.steps == 0)) return std::nullopt;
  const double work = trial.seconds * (trial.is_cut ? 1 + *trial.left / trial.steps : 1);
  const double gain = trial.simulated > 0 ? std::clamp(trial.steps / trial.simulated, 1.0,
                                                       static_cast<double>(simulated))
                                          : 1;
  const double run = trial.loading / static_cast<double>(simulated) + work / gain;
  if (!trial.summary.contains("pilot")) return run;
  // A slab needs no search, which is about a quarter of a pilot's work.
  const auto pilot = static_cast<double>(trial.summary["pilot"]["slices"].size());
  const double rest = trial.summary["shape"][0].get<double>() - pilot;
  return run +
         (trial.loading + 0.75 * work) / pilot * std::ceil(rest / static_cast<double>(workers));
}

}  // namespace psgd
