#include "support/checks.hpp"

namespace psgd {
namespace {

TEST(Resume, FromAnyMomentRepeatsAnUnbrokenRun) {
  const Scratch scratch;
  write_system(scratch, 30, 8, 1, 0.5);
  for (const std::size_t workers : {1, 3}) {
    for (const char* method : {"method.name=psgd", "method.name=plw", "method.average=true",
                               "method.name=qr", "method.name=cg", "method.name=lm",
                               "method.name=lbfgs", "noise.sigma=2", "noise.estimate=true"}) {
      const Job job = scratch.job(
          linear_job + "[parallel]\ndeterministic = true\nlocal_steps = 7\n[stop]\nepochs = 50",
          {method});
      const Result unbroken = solve_on(workers, job);
      for (std::size_t tick = 0;; tick += tick < 40 ? 1 : 7) {
        Interrupter interrupter(tick);
        solve_on(workers, job, {.observer = &interrupter});
        if (!interrupter.saved) break;
        const Result resumed = solve_on(workers, job, {.resume = interrupter.saved});
        ASSERT_EQ(to_doubles(resumed.x.values), to_doubles(unbroken.x.values))
            << method << ", tick " << tick;
        ASSERT_EQ(resumed.history.at("residual"), unbroken.history.at("residual"))
            << method << ", tick " << tick;
      }
    }
  }
}

/// Checks at each merge that the run goes on from its checkpoint, and never away from the solution.
struct Continuation final : Observer {
  Continuation(const Checkpoint& from, View own_solution)
      : solution(own_solution),
        distance(squared_distance(from.state.x, solution)),
        steps(from.state.done.steps) {}

  void merged(const MergedUpdate& update, const Run& run) override {
    const double now = squared_distance(run.state().x, solution);
    EXPECT_LE(now, distance * (1 + 1e-12));
    distance = now;
    EXPECT_EQ(run.state().done.steps, steps += update.done.steps);
    stalest = std::max(stalest, update.staleness);
  }

  View solution;
  double distance;
  std::uint64_t steps;
  std::uint64_t stalest = 0;
};

// Such a run does not repeat bit for bit, since the updates under way are computed again.
TEST(Resume, AnAsynchronousRunLosesNoMergedStepOnAnyWorkerCount) {
  const Scratch scratch;
  const std::vector<double> solution = write_system(scratch, 120, 30, 1);
  const Job job = scratch.job(
      linear_job + "[method]\naverage = false\n[parallel]\nlocal_steps = 5\n[stop]\nepochs = 8");
  const Costs costs{.step = 1, .evaluation = 0.5, .latency = 2, .spread = 1};
  std::uint64_t stalest = 0;
  std::size_t moments = 0;
  for (std::size_t tick = 0;; tick += 13, ++moments) {
    SCOPED_TRACE(tick);
    SimulatedRuntime first(5, tick, costs);
    Interrupter interrupter(tick);
    solve(job, {.runtime = &first, .observer = &interrupter});
    if (!interrupter.saved) break;
    for (const std::size_t workers : {5, 2, 9}) {
      SimulatedRuntime second(workers, tick + 1, costs);
      Continuation watch(*interrupter.saved, view_of(solution));
      const Result result =
          solve(job, {.runtime = &second, .observer = &watch, .resume = interrupter.saved});
      EXPECT_EQ(result.summary["steps"], 8 * 120);
      EXPECT_LT(relative_distance(result.x.values, view_of(solution)), 0.05);
      for (const auto& [name, earlier] : interrupter.saved->state.history) {
        ASSERT_GE(result.history.at(name).size(), earlier.size());
        EXPECT_TRUE(
            std::ranges::equal(earlier, std::span(result.history.at(name)).first(earlier.size())));
      }
      stalest = std::max(stalest, watch.stalest);
    }
  }
  EXPECT_GT(moments, 30);
  EXPECT_GT(stalest, 8);
}

TEST(Resume, KeepsTheAutomaticSettingsOnOtherWorkers) {
  const Job job = Scratch().job(
      "kind = 'tomography'\ntruth = 'shepp-logan'\nsize = 64\nangles = { to = 180, count = 90 }\n"
      "[simulate]\nnoise = 0.02\n[prior]\nkind = 'none'");
  Interrupter interrupter(9);
  const Result first = solve_on(1, job, {.observer = &interrupter});
  ASSERT_TRUE(interrupter.saved);
  const Result resumed = solve_on(8, job, {.resume = interrupter.saved});
  ASSERT_NE(to_toml(setting(solve_on(8, job), "problem.ramp")),
            to_toml(setting(first, "problem.ramp")));
  for (const auto& [key, value] : parse_toml(first.job, "the result", {})) {
    if (!key.starts_with("parallel.")) {
      EXPECT_EQ(to_toml(setting(resumed, key)), to_toml(value)) << key;
    }
  }
}

TEST(Resume, RefusesOtherDataInMemory) {
  std::vector<double> rhs{1, 2};
  const std::vector<double> matrix{2, 1, 1, 3};
  const Job job =
      Job::parse(Catalog::standard().schema(), "[problem]\nkind = 'linear'", "job",
                 {.inputs = {{"problem.matrix", MemoryArray::of({2, 2}, view_of(matrix))},
                             {"problem.rhs", MemoryArray::of({2}, view_of(rhs))}}});
  Interrupter interrupter(0);
  solve(job, {.observer = &interrupter});
  EXPECT_NO_THROW(solve(job, {.resume = interrupter.saved}));
  rhs[1] = 3;
  expect_error("content of problem.rhs", [&] { solve(job, {.resume = interrupter.saved}); });
}

}  // namespace
}  // namespace psgd
