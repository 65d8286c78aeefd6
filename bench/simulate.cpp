// Runs a job on simulated workers and a simulated clock, and prints the seconds, the server's busy
// share and the epochs until it stops.
//   bench_simulate JOB WORKERS STEP_SECONDS LATENCY SERVER_SECONDS_A_MESSAGE SERVER_SECONDS_A_BYTE
#include "protocol/simulated_transport.hpp"
#include "solve/solve.hpp"

int main(int count, char** words) try {
  using namespace psgd;
  if (count != 7)
    throw input_error("usage: bench_simulate JOB WORKERS STEP LATENCY MESSAGE BYTE\n");
  const double step = std::stod(words[3]);
  SimulatedRuntime runtime(std::stoul(words[2]), 0,
                           {.step = step,
                            .evaluation = step,
                            .latency = std::stod(words[4]),
                            .server_message = std::stod(words[5]),
                            .server_byte = std::stod(words[6]),
                            .spread = 0.05});
  // The clock is read when the rule is met, before the workers are sent home.
  struct AtStop final : Observer {
    explicit AtStop(const SimulatedRuntime& own) : runtime(own) {}
    void stopped(const Run& run) override {
      const auto [now, server_busy] = runtime.clock();
      fmt::print("{} {} {}\n", now, server_busy / now,
                 run.settings().epochs_in(run.state().done.steps));
    }
    const SimulatedRuntime& runtime;
  } observer(runtime);
  solve(Job::load(Catalog::standard().schema(), words[1]),
        {.runtime = &runtime, .observer = &observer});
} catch (const std::exception& failure) {
  std::fputs(failure.what(), stderr);
  return 1;
}
