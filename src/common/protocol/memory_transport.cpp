#include "protocol/memory_transport.hpp"

#include <cmath>

namespace psgd {

class MemoryTransport::WorkerEnd final : public Outbox {
 public:
  WorkerEnd(MemoryTransport& transport, std::size_t worker, double pace)
      : transport_(transport), worker_(worker), pace_(pace) {}

  void send(Message message) override {
    if (std::holds_alternative<Evaluation>(message.header))
      clock() += pace_ * transport_.costs_.evaluation;
    transport_.post(clock(), true, worker_, std::move(message));
  }
  void after_steps(std::size_t steps) override {
    clock() += pace_ * transport_.costs_.step * static_cast<double>(steps);
  }

 private:
  double& clock() { return transport_.worker_clocks_[worker_]; }

  MemoryTransport& transport_;
  std::size_t worker_;
  double pace_;
};

MemoryTransport::MemoryTransport(std::size_t workers, Handler handler, std::uint64_t seed,
                                 Costs costs)
    : handler_(std::move(handler)),
      random_(seed, Purpose::schedule),
      costs_(std::move(costs)),
      worker_clocks_(workers) {
  costs_.slowness.resize(workers, 1);
}

void MemoryTransport::post(double sent_at, bool for_server, std::size_t worker, Message message) {
  // Through the archive, so that a run in one process sees exactly what ranks would.
  message.header = decode(encode(message)).header;
  events_.emplace(sent_at + costs_.latency, Event{for_server, {worker, std::move(message)}});
}

void MemoryTransport::charge_server(const Message& message) {
  const double cost = costs_.server_message +
                      costs_.server_byte * static_cast<double>(message.payload.values.byte_count());
  now_ += cost;
  server_busy_ += cost;
}

void MemoryTransport::send(std::size_t worker, Message message) {
  charge_server(message);
  post(now_, false, worker, std::move(message));
}

std::optional<Delivery> MemoryTransport::receive() {
  if (events_.empty()) throw solver_error("the server waits for a message that no worker owes it");
  auto next = events_.extract(events_.begin());
  Delivery& delivery = next.mapped().delivery;
  if (next.mapped().for_server) {
    now_ = std::max(now_, next.key());
    charge_server(delivery.message);
    return std::move(delivery);
  }
  const std::size_t worker = delivery.worker;
  worker_clocks_[worker] = std::max(worker_clocks_[worker], next.key());
  WorkerEnd end(*this, worker,
                costs_.slowness[worker] * std::exp(costs_.spread * random_.normal(handled_++)));
  handler_(worker, delivery.message, end);
  return std::nullopt;
}

}  // namespace psgd
