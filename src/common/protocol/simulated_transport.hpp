#pragma once

#include <vector>

#include "protocol/runtime.hpp"

namespace psgd {

/// Seconds on a simulated clock.
struct Costs {
  double step = 1e-5;
  double evaluation = 5e-6;  ///< of one equation
  double latency = 1e-6;
  double server_message = 0;
  double server_byte = 0;
  /// A worker's times are multiplied by e to the power of this times a normal random number.
  double spread = 0.2;
  /// A factor on each worker's times; empty for none.
  std::vector<double> slowness;
};

/// Runs the workers on the server's thread, and delivers their messages in the order of a seeded,
/// simulated clock.
class SimulatedRuntime final : public LocalRuntime {
 public:
  explicit SimulatedRuntime(std::size_t workers = 1, std::uint64_t seed = 0, Costs costs = {})
      : LocalRuntime(workers), seed_(seed), costs_(std::move(costs)) {}

  [[nodiscard]] std::string describe() const override;
  std::unique_ptr<Transport> connect(std::vector<Handler> workers) override;

  struct Clock {
    double now = 0;
    double server_busy = 0;
  };
  /// Of the latest run.
  [[nodiscard]] Clock clock() const { return clock_; }

 private:
  std::uint64_t seed_;
  Costs costs_;
  Clock clock_;
};

}  // namespace psgd
