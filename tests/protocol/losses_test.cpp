#include <numeric>

#include "numerics/phantom.hpp"
#include "support/checks.hpp"

namespace psgd {
namespace {

constexpr std::size_t workers = 7;
/// On the simulated clock, for an unbroken run. A timeout is a fifth of it, and loading a tenth.
constexpr double duration = 10;

struct Scenario {
  std::string name;
  std::string problem;
  std::vector<std::string> assignments;
  /// The figure of the summary that tells the quality, lower being better, and how far above an
  /// unbroken run's it may end.
  std::string figure = "error";
  double factor = 1.15;
  /// Any value below this is as good as another.
  double floor = 0;
};
void PrintTo(const Scenario& scenario, std::ostream* stream) { *stream << scenario.name; }

std::vector<Scenario> scenarios() {
  const std::string exact = linear_job + "truth = 'x.npy'\n";
  const std::string noisy =
      "kind = 'linear'\nmatrix = 'A.npy'\nrhs = 'noisy.npy'\ntruth = 'x.npy'\n";
  const std::string scan =
      "kind = 'tomography'\nsize = 24\nangles = { to = 180, count = 28 }\n"
      "[simulate]\nnoise = 0.05\n";
  const auto scan_of = [&](const std::string& truth) { return "truth = '" + truth + "'\n" + scan; };
  const std::string table = "kind = 'network'\ninputs = 'A.npy'\n";
  std::vector<Scenario> all;
  for (std::string method : {"psgd", "plw", "plwk", "landweber", "landweber-kaczmarz"})
    all.push_back({method, exact, {"method.name=" + method}, "error", 1, 1e-7});
  for (std::string method : {"auto", "qr", "cg", "lm", "lbfgs"})
    all.push_back({method, noisy, {"method.name=" + method}, "error", 1.001});
  all.insert(
      all.end(),
      {{"sgd", exact, {"method.name=sgd", "method.step=0.02"}, "error", 1, 1e-7},
       {"lockstep", exact, {"method.name=psgd", "parallel.deterministic=true"}, "error", 1, 1e-7},
       {"known_noise", noisy, {"noise.sigma=0.1"}, "residual"},
       {"estimated_noise", noisy, {"noise.estimate=true"}, "residual"},
       {"scan", scan_of("image.npy"), {"prior.kind=none"}},
       {"shared_image", scan_of("image.npy")},
       {"stack", scan_of("stack.npy")},
       {"slabs",
        "kind = 'tomography'\ndata = 'rods.npy'\nangles = { to = 180 }\nslabs = true\n",
        {},
        "residual",
        1.02},
       {"cone", "geometry = 'cone'\nsource_to_origin = 80\nsource_to_detector = 90\n" +
                    scan_of("stack.npy")},
       {"generated_image",
        scan_of("image.npy"),
        {"prior.kind=relu", "prior.channels=2", "simulate.noise=0.1"}},
       {"blur",
        "kind = 'deblur'\ntruth = 'image.npy'\npsf = { gaussian = 1 }\n[simulate]\nnoise = 0.02\n"},
       {"network",
        table + "task = 'regress'\ntargets = 'noisy.npy'\nhidden = [4]\n",
        {"parallel.at_once=3", "stop.epochs=60"},
        "residual",
        1.5},
       {"logistic",
        table + "task = 'classify'\ntargets = 'signs.npy'\nhidden = []\n",
        {},
        "residual",
        1.01}});
  return all;
}

void write_inputs(const Scratch& scratch) {
  constexpr std::size_t rows = 140;
  scratch.write_array("x.npy", {8}, write_system(scratch, rows, 8, 1, 0.1));
  std::filesystem::rename(scratch.folder / "b.npy", scratch.folder / "noisy.npy");
  write_system(scratch, rows, 8, 1);
  std::vector<double> signs = normals(rows, 2);
  for (double& value : signs) value = value > 0 ? 1 : 0;
  scratch.write_array("signs.npy", {rows}, signs);
  const std::vector<double> image = rasterise(shepp_logan(), 24, 24);
  scratch.write_array("image.npy", {24, 24}, image);
  std::vector<double> stack;
  for (int slice = 0; slice < 4; ++slice) stack.insert(stack.end(), image.begin(), image.end());
  scratch.write_array("stack.npy", {4, 24, 24}, stack);
  std::vector<double> rods = normals(std::size_t{12} * 36 * 12, 5, 0.3);
  for (std::size_t k = 0; k < rods.size(); ++k)
    rods[k] += 2 * std::sqrt(std::max(0.0, 20 - std::pow(static_cast<double>(k % 12) - 5.5, 2)));
  scratch.write_array("rods.npy", {12, 36, 12}, rods);
}

/// Up to four workers die, freeze for good, or wake before or after the timeout. Half of the faults
/// follow another so closely that they fall into its recovery.
std::vector<Freeze> schedule(std::uint64_t seed) {
  const Random random(seed, Purpose::schedule, 1);
  std::uint64_t draws = 0;
  const auto up_to = [&](double most) { return most * random.uniform(draws++); };
  std::vector<Freeze> freezes(1 + random.index(draws++, 4));
  double last = up_to(1.2 * duration);
  for (Freeze& freeze : freezes) {
    freeze.rank = 1 + random.index(draws++, workers);
    last = freeze.from = up_to(1) < 0.5 ? up_to(1.3 * duration) : last + up_to(0.3 * duration);
    const std::uint64_t fate = random.index(draws++, 4);
    freeze.is_death = fate == 0;
    if (fate > 1) freeze.until = freeze.from + up_to(0.4 * duration);
  }
  return freezes;
}

/// Counts the losses by what they have interrupted.
struct Moments final : Observer {
  void started(const Run& /*run*/) override { phase = &while_running; }
  void stopped(const Run& /*run*/) override { phase = &while_concluding; }
  void regrouping(const Checkpoint& /*checkpoint*/) override { phase = &while_recovering; }
  void lost(const std::string& /*line*/) override { ++*phase; }

  std::size_t while_loading = 0;
  std::size_t while_running = 0;
  std::size_t while_concluding = 0;
  std::size_t while_recovering = 0;
  std::size_t* phase = &while_loading;
};

Costs scaled_costs(const Job& job) {
  SimulatedRuntime plain(workers);
  solve(job, {.runtime = &plain});
  const double factor = duration / plain.clock().now;
  Costs costs{.load = duration / 20};
  for (double* cost : {&costs.step, &costs.evaluation, &costs.latency}) *cost *= factor;
  return costs;
}

class LostWorkers : public testing::TestWithParam<Scenario> {};

TEST_P(LostWorkers, LeaveTheVerdictAndTheQualityOfAnUnbrokenRun) {
  Scenario scenario = GetParam();
  const Scratch scratch;
  write_inputs(scratch);
  scenario.assignments.emplace_back("parallel.timeout=2s");
  const Job job = scratch.job(scenario.problem, scenario.assignments);
  const Costs costs = scaled_costs(job);
  const Result unbroken = solve_on(workers, job);
  ASSERT_TRUE(unbroken.verdict == Verdict::solved || unbroken.verdict == Verdict::approximate);
  const double limit =
      std::max(scenario.floor, scenario.factor * *number_at(unbroken.summary, scenario.figure));

  Moments moments;
  const std::uint64_t first =
      100 * static_cast<std::uint64_t>(std::reduce(scenario.name.begin(), scenario.name.end(), 0));
  for (std::uint64_t seed = first; seed < first + 50; ++seed) {
    SCOPED_TRACE(seed);
    SimulatedRuntime runtime(workers, seed, costs, schedule(seed));
    moments.phase = &moments.while_loading;
    const Result result = solve(job, {.runtime = &runtime, .observer = &moments});
    EXPECT_EQ(name_of(result.verdict), name_of(unbroken.verdict)) << result.summary["outcome"];
    EXPECT_LE(*number_at(result.summary, scenario.figure), limit);
    EXPECT_EQ(result.summary["lost_workers"], runtime.losses().size());
    EXPECT_TRUE(std::ranges::is_sorted(result.history.at("step")));
  }
  EXPECT_GE(moments.while_running + moments.while_concluding, 15);
  EXPECT_GE(moments.while_loading + moments.while_recovering, 3);
}

INSTANTIATE_TEST_SUITE_P(EachAlgorithm, LostWorkers, testing::ValuesIn(scenarios()));

class Silence : public testing::Test {
 protected:
  Silence() { write_system(scratch, 1400, 30, 1); }

  /// An epoch on all workers takes a second, and no rule but the budget ends the run.
  Result run(std::vector<Freeze> freezes, std::vector<std::string> assignments, Context context) {
    assignments.insert(assignments.begin(),
                       {"method.name=psgd", "stop.epochs=100", "parallel.local_steps=10"});
    SimulatedRuntime runtime(workers, 0, {.step = 0.005}, std::move(freezes));
    context.runtime = &runtime;
    return solve(scratch.job(linear_job, assignments), std::move(context));
  }

  Scratch scratch;
};

struct Keeper : Observer {
  void regrouping(const Checkpoint& checkpoint) override { saved = checkpoint; }
  void lost(const std::string& line) override { named += line; }
  std::optional<Checkpoint> saved;
  std::string named;
};

TEST_F(Silence, ShorterThanTheTimeoutLosesNobody) {
  for (const auto& [timeout, until] : {std::pair("60s", 62.0), std::pair("false", 1e4)}) {
    const Result result = run({{3, 5, until}}, {std::string("parallel.timeout=") + timeout}, {});
    EXPECT_EQ(result.summary["lost_workers"], 0);
    EXPECT_EQ(result.summary["epochs"], 100);
  }
}

TEST_F(Silence, KeepsTheOthersFromSpendingTheBudget) {
  // The steps are so quick that the run would be over before a heartbeat is missed.
  for (const char* pace : {"parallel.at_once=7", "parallel.at_once=3"}) {
    for (double from = 0.001; from < 0.02; from += 0.005) {
      SimulatedRuntime runtime(workers, 0, {.step = 5e-6}, {{3, 0.1 + from}});
      const Job job = scratch.job(linear_job, {"method.name=psgd", "method.average=false",
                                               "stop.epochs=200", "parallel.local_steps=10", pace});

      struct Watcher final : Keeper {
        void merged(const MergedUpdate& update, const psgd::Run& run) override {
          if (!saved && update.worker == 2) last = run.state().done.steps;
        }
        std::uint64_t last = 0;
      } watcher;
      solve(job, {.runtime = &runtime, .observer = &watcher});
      EXPECT_LT(watcher.saved->state.done.steps, watcher.last + 5 * 1400);
    }
  }
}

TEST_F(Silence, OfAllWorkersLeavesACheckpointThatGoesOn) {
  std::vector<Freeze> freezes;
  for (std::size_t rank = 1; rank <= workers; ++rank)
    freezes.push_back({rank, 5.0 * static_cast<double>(rank)});
  Keeper keeper;
  const Result result = run(freezes, {"parallel.timeout=3s"}, {.observer = &keeper});
  EXPECT_EQ(result.reason, StopReason::workers_lost);
  EXPECT_EQ(result.verdict, Verdict::unfinished);
  EXPECT_EQ(result.summary["lost_workers"], workers);
  EXPECT_NE(keeper.named.find("rank 7 on"), std::string::npos);
  EXPECT_GT(keeper.saved->state.done.steps, 0);
  EXPECT_EQ(run({}, {}, {.resume = keeper.saved}).summary["epochs"], 100);
}

TEST_F(Silence, DoesNotDelayAStop) {
  struct Impatient final : Keeper {
    std::optional<StopReason> tick(const psgd::Run& /*run*/) override { return interruption(); }
    std::optional<StopReason> interruption() override {
      return ++asked > 3000 ? std::optional(StopReason::wall_time) : std::nullopt;
    }
    int asked = 0;
  } impatient;
  const Result result = run({{2, 1}}, {"parallel.timeout=false"}, {.observer = &impatient});
  EXPECT_EQ(result.reason, StopReason::wall_time);
  EXPECT_EQ(result.summary["steps"], impatient.saved->state.done.steps);
}

TEST(Watch, DoesNotCountTheTimeInWhichItWasSuspended) {
  Watch watch(1, 3);
  const Timeout timeout{10};
  watch.set_times(timeout, timeout.seconds);
  watch.pass(1e6);
  EXPECT_EQ(watch.worst(), Health::well);
  for (double waited = 0; waited < timeout.seconds; waited += timeout.period()) {
    watch.hear(1);
    watch.pass(timeout.period());
  }
  watch.hear(2);
  EXPECT_EQ(watch.health(1), Health::well);
  EXPECT_EQ(watch.health(2), Health::lost);
}

}  // namespace
}  // namespace psgd
