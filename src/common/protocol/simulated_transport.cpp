#include "protocol/simulated_transport.hpp"

#include <cmath>
#include <map>

#include "base/random.hpp"
#include "base/text.hpp"

namespace psgd {
class SimulatedRuntime::Link final : public Transport {
 public:
  Link(std::vector<Handler> workers, SimulatedRuntime& runtime)
      : runtime_(runtime),
        workers_(std::move(workers)),
        random_(runtime.seed_, Purpose::schedule),
        costs_(runtime.costs_),
        worker_clocks_(workers_.size()),
        clock_(runtime.clock_),
        start_(clock_.now) {
    costs_.slowness.resize(workers_.size(), 1);
  }

  void send(std::size_t worker, Message message) override {
    charge_server(message);
    post(clock_.now, false, worker, std::move(message));
  }

  std::optional<Delivery> receive() override {
    if (events_.empty() && worst_health() == Health::well)
      throw solver_error("the server waits for a message that no worker owes it");
    if (runtime_.beats_before(events_.empty() ? Timeout::none : events_.begin()->first))
      return std::nullopt;
    auto next = events_.extract(events_.begin());
    Delivery& delivery = next.mapped().delivery;
    if (health(delivery.worker) == Health::lost) return std::nullopt;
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

  [[nodiscard]] double seconds() const override { return clock_.now - start_; }
  [[nodiscard]] Health health(std::size_t worker) const override {
    return runtime_.watch_.health(runtime_.watch_.members()[worker]);
  }
  [[nodiscard]] Health worst_health() const override { return runtime_.watch_.worst(); }

 private:
  struct Event {
    bool for_server;
    Delivery delivery;
  };

  class WorkerEnd final : public Outbox {
   public:
    WorkerEnd(Link& transport, std::size_t worker, double pace)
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

    // The server cannot run meanwhile.
    bool is_called_off() override {
      return transport_.runtime_.must_stop && transport_.runtime_.must_stop();
    }

   private:
    double& clock() { return transport_.worker_clocks_[worker_]; }

    Link& transport_;
    std::size_t worker_;
    double pace_;
  };

  void post(double sent_at, bool for_server, std::size_t worker, Message message) {
    events_.emplace(runtime_.awake_at(worker, sent_at + costs_.latency),
                    Event{for_server, {worker, std::move(message)}});
  }

  void charge_server(const Message& message) {
    const double cost =
        costs_.server_message +
        costs_.server_byte * static_cast<double>(message.payload.values.byte_count());
    clock_.now += cost;
    clock_.server_busy += cost;
  }

  SimulatedRuntime& runtime_;
  std::vector<Handler> workers_;
  Random random_;
  Costs costs_;
  std::multimap<double, Event> events_;  ///< equal times keep their order
  std::vector<double> worker_clocks_;
  Clock& clock_;
  double start_;
  std::uint64_t handled_ = 0;
};

SimulatedRuntime::SimulatedRuntime(std::size_t workers, std::uint64_t seed, Costs costs,
                                   std::vector<Freeze> freezes)
    : LocalRuntime(workers),
      seed_(seed),
      costs_(std::move(costs)),
      freezes_(std::move(freezes)),
      watch_(1, workers + 1) {
  std::ranges::sort(freezes_, {}, &Freeze::from);
}

std::string SimulatedRuntime::describe() const {
  return counted(workers_, workers_ == 1 ? "worker" : "simulated worker") + " in one process";
}

std::unique_ptr<Transport> SimulatedRuntime::connect(std::vector<Handler> workers) {
  return std::make_unique<Link>(std::move(workers), *this);
}

void SimulatedRuntime::set_timeout(Timeout timeout) {
  clock_ = {};
  last_beat_ = 0;
  watch_.set_times(timeout, timeout.seconds);
}

void SimulatedRuntime::together(const std::function<void(Collective&)>& work) {
  if (workers_ == 0) throw WorkersLost{};
  LocalRuntime::together(work);
  double end = clock_.now + costs_.load;
  for (std::size_t worker = 0; worker < workers_; ++worker) end = awake_at(worker, end);
  while (watch_.worst() != Health::lost) {
    if (beats_before(end)) continue;
    clock_.now = end;
    return;
  }
  throw WorkersLost{};
}

double SimulatedRuntime::awake_at(std::size_t worker, double time) const {
  for (const Freeze& freeze : freezes_) {
    if (freeze.rank == watch_.members()[worker] && freeze.from <= time)
      time = std::max(time, freeze.until);
  }
  return time;
}

bool SimulatedRuntime::beats_before(double time) {
  const double period = watch_.timeout().period();
  if (freezes_.empty() || last_beat_ + period >= time) return false;
  last_beat_ += period;
  clock_.now = std::max(clock_.now, last_beat_);
  watch_.pass(period);
  for (std::size_t worker = 0; worker < workers_; ++worker) {
    if (awake_at(worker, last_beat_) == last_beat_) watch_.hear(watch_.members()[worker]);
  }
  for (const Freeze& freeze : freezes_) {
    if (freeze.is_death && freeze.from <= last_beat_) watch_.note_loss(freeze.rank, Loss::death);
  }
  if (must_stop && watch_.worst() == Health::overdue && must_stop()) watch_.give_up_overdue();
  return true;
}

std::vector<std::string> SimulatedRuntime::losses() const {
  std::vector<std::string> lines;
  for (const Loss& loss : watch_.losses()) lines.push_back(loss.described("a simulated host"));
  return lines;
}

bool SimulatedRuntime::regroup(bool goes_on) {
  watch_.drop_lost();
  workers_ = watch_.members().size();
  return goes_on && workers_ > 0;
}

}  // namespace psgd
