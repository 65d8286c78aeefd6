#include "mpi/backoff.hpp"
#include "mpi/launcher.hpp"
#include "mpi/ranks.hpp"

namespace psgd {
namespace {

class WorkerRank final : public Ranks, private Outbox {
 public:
  WorkerRank(std::size_t rank, const Assembly& assembly) : Ranks(rank, assembly) {
    if (launcher_recovery() == Recovery::none) return;
    // A mere death would pass the same fault on to the next worker.
    set_last_words([this](const Error& error) {
      send({Failure{error.code, error.what(), true}});
      while (index_of(rank_) < workers_.size()) follow(next_message());
    });
  }
  ~WorkerRank() override { set_last_words(print_error); }

  std::string exchange(const std::string& own, const Collective::Join& /*join*/) override {
    send(contribution_of(own));
    return bytes_contributed(receive());
  }

  std::unique_ptr<Transport> connect(std::vector<Handler> workers) override {
    while (true) {
      const Message message = receive();
      workers.front()(message, *this);
      if (std::holds_alternative<Shutdown>(message.header)) return nullptr;
    }
  }

  std::vector<Process> call_roll() override {
    while (next_ != Regroup::Next::exit) follow(next_message());
    return lost_processes();
  }

 private:
  void send(Message message) override { link_.send(0, std::move(message)); }
  void after_steps(std::size_t /*steps*/) override { link_.progress(); }
  bool is_called_off() override { return link_.progress(); }

  Message next_message() {
    for (const Backoff backoff;; backoff.pause()) {
      if (auto taken = link_.poll()) return std::move(taken->second);
    }
  }

  /// Returns false if the message is no Regroup.
  bool follow(const Message& message) {
    const auto* order = std::get_if<Regroup>(&message.header);
    if (order == nullptr) return false;
    workers_ = order->workers;
    next_ = order->next;
    if (next_ >= Regroup::Next::roll_call) link_.stop_beating();
    if (next_ != Regroup::Next::exit) send({Regroup{}});
    return true;
  }

  Message receive() {
    if (next_ >= Regroup::Next::roll_call) throw WorkersLost{};
    Message message = next_message();
    if (follow(message)) throw WorkersLost{};
    return message;
  }

  bool regroup(bool /*goes_on*/) override {
    return next_ == Regroup::Next::attempt && index_of(rank_) < workers_.size();
  }

  Regroup::Next next_ = Regroup::Next::nothing;
};

}  // namespace

std::unique_ptr<Ranks> worker_rank(std::size_t rank, const Assembly& assembly) {
  return std::make_unique<WorkerRank>(rank, assembly);
}

}  // namespace psgd
