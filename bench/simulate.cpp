// Runs a job on simulated workers and a simulated clock, and prints the seconds, the server's busy
// share and the epochs until it stops.
//   bench_simulate JOB WORKERS STEP_SECONDS LATENCY SERVER_SECONDS_A_MESSAGE SERVER_SECONDS_A_BYTE
#include "support/local_run.hpp"

int main(int count, char** words) try {
  using namespace psgd;
  if (count != 7)
    throw input_error("usage: bench_simulate JOB WORKERS STEP LATENCY MESSAGE BYTE\n");
  LocalRun run(Job::load(words[1]), std::stoul(words[2]));
  const Settings& settings = run.setups[0].settings;
  const double step = std::stod(words[3]);
  Observer nobody;
  run.run(nobody, 0,
          {.step = step,
           .evaluation = step * static_cast<double>(settings.shard_sizes[0]),
           .latency = std::stod(words[4]),
           .server_message = std::stod(words[5]),
           .server_byte = std::stod(words[6]),
           .spread = 0.05});
  fmt::print("{} {} {}\n", run.simulated_seconds, run.server_busy_seconds / run.simulated_seconds,
             settings.epochs_in(run.state.steps));
} catch (const std::exception& failure) {
  std::fputs(failure.what(), stderr);
  return 1;
}
