#pragma once

#include <vector>

#include "protocol/runtime.hpp"

namespace psgd {

/// Seconds on a simulated clock.
struct Costs {
  double step = 1e-5;
  double evaluation = 5e-6;  ///< of one equation
  double latency = 1e-6;
  double load = 0;  ///< of each thing that the workers do together
  double server_message = 0;
  double server_byte = 0;
  /// A worker's times are multiplied by e to the power of this times a normal random number.
  double spread = 0.2;
  /// A factor on each worker's times; empty for none.
  std::vector<double> slowness;
};

/// A worker does nothing from one time until another. One that never wakes is as good as dead.
struct Freeze {
  std::size_t rank = 1;
  double from = 0;
  double until = Timeout::none;
  /// Whether its process ends, and the server can see that.
  bool is_death = false;
};

/// Runs the workers on the server's thread, and delivers their messages in the order of a seeded,
/// simulated clock.
class SimulatedRuntime final : public LocalRuntime {
 public:
  explicit SimulatedRuntime(std::size_t workers = 1, std::uint64_t seed = 0, Costs costs = {},
                            std::vector<Freeze> freezes = {});

  [[nodiscard]] std::string describe() const override;
  void together(const std::function<void(Collective&)>& work) override;
  std::unique_ptr<Transport> connect(std::vector<Handler> workers) override;
  void set_timeout(Timeout timeout) override;
  [[nodiscard]] std::vector<std::string> losses() const override;

  struct Clock {
    double now = 0;
    double server_busy = 0;
  };
  /// Of the latest run.
  [[nodiscard]] Clock clock() const { return clock_; }

 private:
  class Link;

  bool regroup(bool goes_on) override;
  /// The first moment from `time` on at which a worker is awake.
  [[nodiscard]] double awake_at(std::size_t worker, double time) const;
  /// Moves the clock to the next heartbeat, if that comes before `time`.
  bool beats_before(double time);

  std::uint64_t seed_;
  Costs costs_;
  Clock clock_;
  std::vector<Freeze> freezes_;  ///< by their start
  Watch watch_;
  double last_beat_ = 0;
};

}  // namespace psgd
