#include "protocol/simulated_transport.hpp"

#include <cmath>
#include <map>

#include "base/random.hpp"
#include "base/text.hpp"

namespace psgd {
namespace {

class SimulatedTransport final : public Transport {
 public:
  SimulatedTransport(std::vector<Handler> workers, std::uint64_t seed, Costs costs,
                     SimulatedRuntime::Clock& clock)
      : workers_(std::move(workers)),
        random_(seed, Purpose::schedule),
        costs_(std::move(costs)),
        worker_clocks_(workers_.size()),
        clock_(clock) {
    costs_.slowness.resize(workers_.size(), 1);
  }

  void send(std::size_t worker, Message message) override {
    charge_server(message);
    post(clock_.now, false, worker, std::move(message));
  }

  std::optional<Delivery> receive() override {
    if (events_.empty())
      throw solver_error("the server waits for a message that no worker owes it");
    auto next = events_.extract(events_.begin());
    Delivery& delivery = next.mapped().delivery;
    if (next.mapped().for_server) {
      clock_.now = std::max(clock_.now, next.key());
      charge_server(delivery.message);
      return std::move(delivery);
    }
    const std::size_t worker = delivery.worker;
    worker_clocks_[worker] = std::max(worker_clocks_[worker], next.key());
    WorkerEnd end(*this, worker,
                  costs_.slowness[worker] * std::exp(costs_.spread * random_.normal(handled_++)));
    workers_[worker](delivery.message, end);
    return std::nullopt;
  }

  [[nodiscard]] double seconds() const override { return clock_.now; }

 private:
  struct Event {
    bool for_server;
    Delivery delivery;
  };

  class WorkerEnd final : public Outbox {
   public:
    WorkerEnd(SimulatedTransport& transport, std::size_t worker, double pace)
        : transport_(transport), worker_(worker), pace_(pace) {}

    void send(Message message) override {
      transport_.post(clock(), true, worker_, std::move(message));
    }
    void after_steps(std::size_t steps) override {
      clock() += pace_ * transport_.costs_.step * static_cast<double>(steps);
    }
    void after_sweep(std::size_t equations) override {
      clock() += pace_ * transport_.costs_.evaluation * static_cast<double>(equations);
    }

   private:
    double& clock() { return transport_.worker_clocks_[worker_]; }

    SimulatedTransport& transport_;
    std::size_t worker_;
    double pace_;
  };

  void post(double sent_at, bool for_server, std::size_t worker, Message message) {
    events_.emplace(sent_at + costs_.latency, Event{for_server, {worker, std::move(message)}});
  }

  void charge_server(const Message& message) {
    const double cost =
        costs_.server_message +
        costs_.server_byte * static_cast<double>(message.payload.values.byte_count());
    clock_.now += cost;
    clock_.server_busy += cost;
  }

  std::vector<Handler> workers_;
  Random random_;
  Costs costs_;
  std::multimap<double, Event> events_;  ///< equal times keep their order
  std::vector<double> worker_clocks_;
  SimulatedRuntime::Clock& clock_;
  std::uint64_t handled_ = 0;
};

}  // namespace

std::string SimulatedRuntime::describe() const {
  return counted(workers_, workers_ == 1 ? "worker" : "simulated worker") + " in one process";
}

std::unique_ptr<Transport> SimulatedRuntime::connect(std::vector<Handler> workers) {
  clock_ = {};
  return std::make_unique<SimulatedTransport>(std::move(workers), seed_, costs_, clock_);
}

}  // namespace psgd
