#include "support/checks.hpp"

namespace psgd {
namespace {

/// Jobs under total variation whose workers share images in every way: bands with margins, bands
/// that wrap, planes, pages, views of one slice, slices, and all of x.
std::vector<std::string> shared_images(const Scratch& scratch) {
  const auto write_steps = [&](const std::string& name, const Shape& shape) {
    std::vector<double> values = normals(element_count(shape), 1, 0.2);
    for (std::size_t k = 0; k < values.size(); ++k)
      values[k] += 2 + static_cast<double>(k / 5 % 2 + k / 900 % 3);
    scratch.write_array(name, shape, values);
  };
  write_steps("colour.npy", {200, 12, 3});
  write_steps("stack.npy", {5, 130, 17});
  write_steps("slices.npy", {3, 24, 24});
  scratch.write_array("deep.npy", {3, 2, 3}, std::vector<double>(18, 1));
  write_system(scratch, 60, 48, 1, 0.5);
  const std::string scan = "kind = 'tomography'\nangles = { to = 180, count = 29 }\n";
  return {"kind = 'deblur'\nimage = 'colour.npy'\npsf.gaussian = 0.8",
          "kind = 'deblur'\nimage = 'colour.npy'\npsf.gaussian = 0.8\nboundary = 'periodic'",
          "kind = 'deblur'\nimage = 'stack.npy'\npsf = 'deep.npy'",
          "kind = 'deblur'\nimage = 'stack.npy'\npsf.gaussian = 0.6\nboundary = 'zero'",
          scan + "truth = 'shepp-logan'\nsize = 24\n[simulate]\nnoise = 0.03",
          scan + "truth = 'slices.npy'\n[simulate]\nnoise = 0.03",
          linear_job + "shape = [6, 8]"};
}

/// Batches at an active bound magnify rounding errors, up to the size of their own noise.
double tolerance_for(const std::string& problem) {
  return problem.find("shepp") == std::string::npos ? 1e-7 : 1e-2;
}

TEST(Windows, AnyWorkersAtAnyPaceGiveOneWorkersImage) {
  const Scratch scratch;
  for (const std::string& problem : shared_images(scratch)) {
    const Job job = scratch.job(problem, {"prior.kind=tv", "method.precision=double"});
    const Result alone = solve_on(1, job);
    ASSERT_EQ(alone.reason, StopReason::converged) << problem;
    for (const std::size_t workers : {2, 7}) {
      SimulatedRuntime runtime(workers, workers, {.step = 1, .latency = 2, .spread = 1});
      const Result shared = solve(job, {.runtime = &runtime});
      EXPECT_LT(relative_distance(shared.x.values, alone.x.values), tolerance_for(problem))
          << workers << ": " << problem;
      EXPECT_LT(shared.summary.value("epochs", 0.0), 1.3 * alone.summary.value("epochs", 0.0))
          << workers << ": " << problem;
    }
  }
}

TEST(Windows, ARunResumesFromAnyMomentOnAnyWorkers) {
  const Scratch scratch;
  for (const std::string& problem : shared_images(scratch)) {
    const Job job = scratch.job(problem, {"prior.kind=tv", "method.precision=double"});
    const Result unbroken = solve_on(2, job);
    std::size_t moments = 0;
    for (std::size_t tick = 0;; tick = 3 * tick + 5, ++moments) {
      Interrupter interrupter(tick);
      solve_on(2, job, {.observer = &interrupter});
      if (!interrupter.saved) break;
      ASSERT_EQ(to_doubles(solve_on(2, job, {.resume = interrupter.saved}).x.values),
                to_doubles(unbroken.x.values))
          << "tick " << tick << ": " << problem;
      EXPECT_LT(relative_distance(solve_on(3, job, {.resume = interrupter.saved}).x.values,
                                  unbroken.x.values),
                tolerance_for(problem))
          << "tick " << tick << ": " << problem;
    }
    EXPECT_GT(moments, 3U) << problem;
  }
}

}  // namespace
}  // namespace psgd
