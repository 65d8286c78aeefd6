// Times the kernels beside two limits of this core, and prints the lines "name rate unit". With the
// argument "cone" it prints the seconds of a view of 256³, forward and back.
#include "numerics/kernels.hpp"

#include "base/stopwatch.hpp"
#include "generators/conv3.hpp"
#include "problem/derivative.hpp"
#include "row_steps/sampler.hpp"
#include "support/inputs.hpp"

namespace psgd {
namespace {

/// The best of several runs.
template <class Action>
void report(std::string_view name, double amount, std::string_view unit, Action&& action) {
  double best = HUGE_VAL;
  for (const Stopwatch all; all.seconds() < 0.4;) {
    const Stopwatch one;
    action();
    best = std::min(best, one.seconds());
  }
  fmt::print("{}\t{:.3g}\t{}\n", name, amount / best / 1e9, unit);
}

void report_limits() {
  const Vector large = random_vector(Precision::f32, 1U << 26U, 0);
  Vector other = large;
  report("limit: memory", 8.0 * (1U << 26U), "GB/s", [&] { copy(large, other); });
  report("merge (x += t d)", 12.0 * (1U << 26U), "GB/s", [&] { add_scaled(1e-3, large, other); });
  // A stencil on values in the first cache does little but multiply and add.
  const std::vector<Tap> taps(256, {0, 1e-3});
  report("limit: arithmetic", 2.0 * 256 * 4096, "GFLOP/s", [&] {
    apply_stencil(taps, large[{0, 4096}], other[{0, 4096}]);
  });
}

void report_steps(std::string_view name, const Job& job, std::size_t count, double amount,
                  std::string_view unit) {
  Loaded loaded(job);
  const std::vector<std::size_t> equations =
      Sampler(loaded.problem.shard->groups(), Random(0, Purpose::sampling))
          .draw(Order::shuffle, 0, count);
  report(name, amount * static_cast<double>(count), unit, [&] {
    Stepper stepper({.max_step = 1e-6}, {}, Random(0, Purpose::theta), 0);
    loaded.evaluator->take_steps(stepper, equations, loaded.start, {});
  });
}

void report_kinds() {
  const Scratch scratch;
  write_system(scratch, 20000, 1000, 1);
  report_steps("dense linear step", scratch.job(linear_job), 20000, 8000, "GB/s");
  write_system(scratch, 2000, 784, 1);
  report_steps(
      "network step, dense 784-64-1",
      scratch.job(
          "kind = 'network'\ntask = 'regress'\ninputs = 'A.npy'\ntargets = 'b.npy'\nhidden = [64]"),
      2000, 4.0 * 784 * 64, "GFLOP/s");
  // Two weights a pixel, in a projection and a back-projection.
  report_steps("tomography step, 512 x 512",
               scratch.job("kind = 'tomography'\ntruth = 'shepp-logan'\nsize = 512\nangles = { to "
                           "= 180, count = 60 }\n[simulate]\nnoise = 0"),
               60, 8.0 * 512 * 512, "GFLOP/s");
  const Features features{128, 128, 16};
  const Vector weights = random_vector(Precision::f32, std::size_t{9} * 256, 0);
  const Vector in = random_vector(Precision::f32, features.size(), 1);
  Vector out = in;
  for (const auto& library : {std::pair("U-net convolution, oneDNN", &make_onednn_conv3),
                              std::pair("U-net convolution, Eigen", &make_eigen_conv3)}) {
    const auto convolution = library.second(features);
    report(library.first, 18.0 * 16 * static_cast<double>(features.size()), "GFLOP/s",
           [&] { convolution->forward(weights, in, out); });
  }
}

double cone_view_seconds() {
  Loaded loaded(
      Scratch().job("kind = 'tomography'\ngeometry = 'cone'\ntruth = 'shepp-logan'\nsize = "
                    "256\nsource_to_origin = 726\n"
                    "source_to_detector = 1089\nangles = { from = 3, to = 363, count = 30 "
                    "}\n[simulate]\nnoise = 0\n[prior]\nkind = 'none'",
                    {"problem.ramp=false"}));
  Vector gradient = loaded.start;
  double best = HUGE_VAL;
  for (int turn = 0; turn < 3; ++turn) {
    const Stopwatch clock;
    loaded.evaluator->sweep(loaded.problem.truth, gradient);
    best = std::min(best, clock.seconds() / 30);
  }
  return best;
}

}  // namespace
}  // namespace psgd

int main(int count, char** words) try {
  if (count > 1 && words[1] == std::string_view("cone")) {
    fmt::print("{}\n", psgd::cone_view_seconds());
    return 0;
  }
  psgd::report_limits();
  psgd::report_kinds();
} catch (const std::exception& failure) {
  std::fputs(failure.what(), stderr);
  return 1;
}
