#include "support/checks.hpp"

namespace psgd {
namespace {

TEST(Merge, TheDistanceToTheSolutionNeverRisesUnderAThousandSchedules) {
  const Scratch scratch;
  const std::vector<double> solution = write_system(scratch, 96, 24, 1);
  std::uint64_t stalest = 0;
  for (std::size_t workers = 1; workers <= 64; ++workers) {
    for (const char* variant : {"parallel.local_steps=1", "parallel.local_steps=9",
                                "method.theta=random", "problem.lower=-3.5"}) {
      const Job job =
          scratch.job(linear_job + "[method]\naverage = false\n[stop]\nepochs = 5", {variant});
      for (std::uint64_t schedule = 0; schedule < 4; ++schedule) {
        double last = squared_norm(view_of(solution));
        AfterMerge watch([&](const MergedUpdate& update, const RunState& state) {
          const double distance = squared_distance(state.x, view_of(solution));
          ASSERT_LE(distance, last * (1 + 1e-12))
              << workers << " workers, " << variant << ", schedule " << schedule;
          last = distance;
          stalest = std::max(stalest, update.staleness);
        });
        SimulatedRuntime runtime(
            workers, 64 * schedule + workers,
            {.step = 1, .latency = static_cast<double>(schedule), .spread = 1.5});
        EXPECT_EQ(solve(job, {.runtime = &runtime, .observer = &watch}).summary["steps"], 480);
        EXPECT_LT(last, 0.5 * squared_norm(view_of(solution)));
      }
    }
  }
  EXPECT_GT(stalest, 200);
}

TEST(Merge, OneWorkerTakesTheStepsOfTheSerialMethod) {
  constexpr std::size_t rows = 11;
  constexpr std::size_t columns = 5;
  const Scratch scratch;
  const std::vector<double> matrix = normals(rows * columns, 1);
  const std::vector<double> rhs = normals(rows, 2);
  scratch.write_array("A.npy", {rows, columns}, matrix);
  scratch.write_array("b.npy", {rows}, rhs);
  std::vector<double> x(columns);
  for (std::size_t step = 0; step < 37; ++step) {
    const double* row = &matrix[step % rows * columns];
    const double r = std::inner_product(row, row + columns, x.begin(), -rhs[step % rows]);
    const double p = std::abs(r) * (0.9 * std::abs(r) - 1.1 * 0.2);
    const double length =
        p > 0 ? 0.7 * p / (r * r * std::inner_product(row, row + columns, row, 0.0)) : 0;
    for (std::size_t j = 0; j < columns; ++j) x[j] -= length * r * row[j];
  }
  for (const int local_steps : {1, 4, 100}) {
    const Result run = solve(scratch.job(
        linear_job + "[noise]\nsigma = 0.2\n[method]\nsampling = "
                     "'cyclic'\nsafeguard = false\neta = 0.1\ntheta = 0.7\n[stop]\nsteps = 37",
        {fmt::format("parallel.local_steps={}", local_steps)}));
    EXPECT_LT(relative_distance(run.x.values, view_of(x)), 1e-13);
    EXPECT_EQ(run.reason, StopReason::steps);
  }
}

TEST(Merge, DeterministicRunsDoNotDependOnTheSchedule) {
  const Scratch scratch;
  write_system(scratch, 90, 20, 1, 0.5);
  const auto result = [&](const char* choice, std::uint64_t schedule) {
    SimulatedRuntime runtime(4, schedule, {.spread = 1});
    const Job job = scratch.job(linear_job + "[stop]\nepochs = 60", {choice, "method.name=psgd"});
    return to_doubles(solve(job, {.runtime = &runtime}).x.values);
  };
  EXPECT_EQ(result("parallel.deterministic=true", 1), result("parallel.deterministic=true", 2));
  EXPECT_NE(result("parallel.deterministic=false", 1), result("parallel.deterministic=false", 2));
}

TEST(Messages, CarryOnlyTheTouchedBlocksAndTheAverageStaysExact) {
  constexpr std::size_t rows = 12;
  constexpr std::size_t columns = 20000;
  const Scratch scratch;
  std::vector<double> matrix(rows * columns);
  for (std::size_t k = 0; k < 3 * rows; ++k)
    matrix[k / 3 * columns + k % 3 * (k * 977 % 1500)] += 1 + static_cast<double>(k % 5);
  scratch.write_array("A.npy", {rows, columns}, matrix);
  scratch.write_array("b.npy", {rows}, normals(rows, 1));
  const Job job = scratch.job(
      linear_job + "[method]\naverage = true\n[parallel]\nlocal_steps = 1\n[stop]\nepochs = 5");
  EXPECT_LE(region_size(Loaded(job).problem.shard->region_of(std::vector<std::size_t>{1})), 48);
  std::vector<double> mean(columns);
  AfterMerge watch([&](const MergedUpdate& /*update*/, const RunState& state) {
    const auto step = static_cast<double>(state.done.steps);
    add_scaled((std::pow(step, 3) - std::pow(step - 1, 3)) / std::pow(60, 3), state.x,
               view_of(mean));
  });
  const Result result = solve_on(2, job, {.observer = &watch});
  EXPECT_LT(relative_distance(result.x.values, view_of(mean)), 1e-12);
}

/// The simulated time of four epochs, in single steps.
double seconds_on(SimulatedRuntime runtime, const Scratch& scratch) {
  solve(scratch.job(linear_job +
                    "[method]\naverage = false\n[parallel]\nlocal_steps = 1\n[stop]\nepochs = 4"),
        {.runtime = &runtime});
  return runtime.clock().now;
}

TEST(Schedule, ASlowWorkerDoesNotHoldTheOthersBack) {
  const Scratch scratch;
  write_system(scratch, 1500, 300, 1);
  const auto seconds = [&](double slowness) {
    return seconds_on(SimulatedRuntime(15, 0, {.step = 0.005, .slowness = {slowness}}), scratch);
  };
  EXPECT_GT(seconds(1) / seconds(10), 0.85);
}

TEST(Schedule, WorkersComputeWhileTheirUpdatesTravel) {
  const Scratch scratch;
  write_system(scratch, 400, 50, 1);
  const SimulatedRuntime runtime(4, 0, {.step = 1, .latency = 0.4, .spread = 0});
  EXPECT_LT(seconds_on(runtime, scratch), 1.05 * 400);
}

}  // namespace
}  // namespace psgd
