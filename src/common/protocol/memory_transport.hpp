#pragma once

#include <functional>
#include <map>
#include <vector>

#include "base/random.hpp"
#include "protocol/transport.hpp"

namespace psgd {

/// Seconds on a simulated clock.
struct Costs {
  double step = 1e-5;
  double evaluation = 1e-5;  ///< of one worker's shard
  double latency = 1e-6;
  double server_message = 0;
  double server_byte = 0;
  /// A worker's times are multiplied by e to the power of this times a normal random number.
  double spread = 0.2;
  /// A factor on each worker's times; empty for none.
  std::vector<double> slowness;
};

/// Runs the workers inside the server's process, and delivers their messages in the order of a
/// seeded, simulated clock.
class MemoryTransport final : public Transport {
 public:
  using Handler = std::function<void(std::size_t worker, const Message&, Outbox&)>;

  MemoryTransport(std::size_t workers, Handler handler, std::uint64_t seed, Costs costs = {});

  void send(std::size_t worker, Message message) override;
  std::optional<Delivery> receive() override;
  [[nodiscard]] double seconds() const override { return now_; }
  [[nodiscard]] double server_busy_seconds() const { return server_busy_; }

 private:
  class WorkerEnd;
  struct Event {
    bool for_server;
    Delivery delivery;
  };

  void post(double sent_at, bool for_server, std::size_t worker, Message message);
  void charge_server(const Message& message);

  Handler handler_;
  Random random_;
  Costs costs_;
  std::multimap<double, Event> events_;  ///< equal times keep their order
  std::vector<double> worker_clocks_;
  double now_ = 0;
  double server_busy_ = 0;
  std::uint64_t handled_ = 0;
};

}  // namespace psgd
