#include <thread>

#include "support/checks.hpp"

namespace psgd {
namespace {

/// A small job of each kind that needs no plugin, and one with a prior.
std::vector<std::string> jobs_of_each_kind(const Scratch& scratch) {
  write_system(scratch, 90, 12, 1);
  scratch.write_array("image.npy", {140, 133}, normals(std::size_t{140} * 133, 4));
  const std::string scan =
      "kind = 'tomography'\ntruth = 'shepp-logan'\nsize = 24\nangles = { to = 180, count = 12 }\n"
      "[simulate]\nnoise = 0.001\n";
  return {linear_job,
          "kind = 'network'\ntask = 'regress'\ninputs = 'A.npy'\ntargets = 'b.npy'\nhidden = [8]\n",
          "kind = 'deblur'\nimage = 'image.npy'\npsf = { gaussian = 1 }\n[noise]\nsigma = 1e-3\n",
          scan, scan + "[prior]\nkind = 'relu'\nchannels = 4\n"};
}

TEST(Threads, GiveWhatSimulatedWorkersGiveInLockstep) {
  const Scratch scratch;
  for (const std::string& problem : jobs_of_each_kind(scratch)) {
    SCOPED_TRACE(problem);
    const auto result = [&](const char* workers) {
      const Job job =
          scratch.job(problem, {workers, "parallel.deterministic=true", "stop.epochs=4"});
      return to_doubles(solve(job).x.values);
    };
    EXPECT_EQ(result("parallel.threads=3"), result("parallel.workers=3"));
    EXPECT_GT(squared_norm(view_of(result("parallel.threads=3"))), 0);
  }
}

TEST(Threads, SolveAsynchronouslyAndResume) {
  const Scratch scratch;
  const std::vector<double> solution = write_system(scratch, 400, 40, 1);
  const Job job = scratch.job(linear_job, {"parallel.threads=4", "method.name=psgd"});
  Interrupter interrupter(10);
  EXPECT_EQ(solve(job, {.observer = &interrupter}).reason, StopReason::signal);
  const Result result = solve(job, {.resume = interrupter.saved});
  EXPECT_EQ(result.summary["workers"].size(), 4);
  EXPECT_LT(relative_distance(result.x.values, view_of(solution)), 1e-6);
}

TEST(Threads, EndWhenAWorkerOrTheObserverFails) {
  const Scratch scratch;
  write_system(scratch, 400, 40, 1);
  expect_error("method.step", [&] {
    solve(scratch.job(linear_job, {"parallel.threads=3", "method.name=sgd", "method.step=1e30"}));
  });
  AfterMerge impatient(
      [](const auto& /*update*/, const auto& /*state*/) { throw solver_error("enough"); });
  expect_error("enough", [&] {
    solve(scratch.job(linear_job, {"parallel.threads=3"}), {.observer = &impatient});
  });
}

TEST(Threads, ShareAShard) {
  const Scratch scratch;
  for (const std::string& problem : jobs_of_each_kind(scratch)) {
    SCOPED_TRACE(problem);
    const Loaded loaded(scratch.job(problem));
    const auto gradient_and_steps = [&] {
      const auto evaluator = loaded.problem.shard->evaluator();
      Vector x = loaded.start;
      Stepper stepper({.max_step = 1e-2}, {}, Random(0, Purpose::theta), 0);
      evaluator->take_steps(stepper, std::vector<std::size_t>{0, 1, 0}, x, {});
      Vector gradient(x.precision(), x.size());
      evaluator->sweep(x, gradient);
      return to_doubles(gradient);
    };
    std::vector<std::vector<double>> found(3);
    {
      std::vector<std::jthread> threads;
      threads.reserve(found.size());
      for (auto& own : found) threads.emplace_back([&] { own = gradient_and_steps(); });
    }
    const std::vector<double> alone = gradient_and_steps();
    EXPECT_GT(squared_norm(view_of(alone)), 0);
    for (const auto& own : found) EXPECT_EQ(own, alone);
  }
}

}  // namespace
}  // namespace psgd
