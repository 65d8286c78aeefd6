
#include "mpi/backoff.hpp"
#include "mpi/ranks.hpp"

namespace psgd {
namespace {

class ServerRank final : public Ranks {
 public:
  ServerRank(const Assembly& assembly) : Ranks(0, assembly), unconfirmed_(assembly.all.size()) {}

  std::string exchange(const std::string& own, const Collective::Join& join) override {
    std::vector<std::string> parts(workers_.size() + 1);
    parts[0] = own;
    while (contributions_.size() < workers_.size()) {
      if (worst_health() == Health::lost) throw WorkersLost{};
      receive();
    }
    for (const Delivery& delivery : std::exchange(contributions_, {}))
      parts[delivery.worker + 1] = bytes_contributed(delivery.message);
    std::string joined = join(parts);
    const Message answer = contribution_of(joined);
    for (std::size_t worker = 0; worker < workers_.size(); ++worker) send(worker, answer);
    return joined;
  }

  std::unique_ptr<Transport> connect(std::vector<Handler> /*workers*/) override {
    return std::make_unique<End>(*this);
  }

  [[nodiscard]] std::vector<std::string> losses() const override {
    std::vector<std::string> lines;
    for (const Loss& loss : link_.with_watch([](const Watch& watch) { return watch.losses(); }))
      lines.push_back(loss.described(processes_[loss.rank].host));
    return lines;
  }

  std::vector<Process> call_roll() override {
    link_.stop_beating();
    announce(Regroup::Next::roll_call);
    const auto is_awaited = [&](std::size_t rank) {
      return unconfirmed_[rank] > 0 && health_of(rank) != Health::lost;
    };
    while (std::ranges::any_of(workers_, is_awaited)) receive();
    drop_lost();
    return lost_processes();
  }

  void disband() override {
    announce(Regroup::Next::exit);
    Ranks::disband();
  }

 private:
  class End final : public Transport {
   public:
    explicit End(ServerRank& server) : server_(server) {}
    void send(std::size_t worker, Message message) override {
      server_.send(worker, std::move(message));
    }
    std::optional<Delivery> receive() override { return server_.receive(); }
    [[nodiscard]] double seconds() const override { return clock_.seconds(); }
    [[nodiscard]] Health health(std::size_t worker) const override {
      return server_.health_of(server_.workers_[worker]);
    }
    [[nodiscard]] Health worst_health() const override { return server_.worst_health(); }

   private:
    ServerRank& server_;
    Stopwatch clock_;
  };

  [[nodiscard]] Health health_of(std::size_t rank) const {
    return link_.with_watch([&](const Watch& watch) { return watch.health(rank); });
  }
  [[nodiscard]] Health worst_health() const {
    return link_.with_watch([](const Watch& watch) { return watch.worst(); });
  }

  void send(std::size_t worker, Message message) {
    link_.send(workers_[worker], std::move(message));
    backoff_.restart();
  }

  std::optional<Delivery> receive() {
    for (const Stopwatch call; call.seconds() < Transport::longest_wait; backoff_.pause()) {
      auto taken = link_.poll();
      if (!taken) continue;
      backoff_.restart();
      auto& [rank, message] = *taken;
      if (const auto* last = std::get_if<Failure>(&message.header);
          last != nullptr && last->is_dying) {
        if (!failure_) failure_.emplace(last->code, last->message);
        link_.with_watch([own = rank](Watch& watch) { watch.note_loss(own, "it has failed"); });
        break;
      }
      if (unconfirmed_[rank] == 0) {
        Delivery delivery{index_of(rank), std::move(message)};
        if (!std::holds_alternative<Contribution>(delivery.message.header)) return delivery;
        contributions_.push_back(std::move(delivery));
        break;
      }
      if (std::holds_alternative<Regroup>(message.header) && --unconfirmed_[rank] == 0) break;
    }
    if (must_stop && worst_health() == Health::overdue && must_stop())
      link_.with_watch([](Watch& watch) { watch.give_up_overdue(); });
    return std::nullopt;
  }

  void drop_lost() {
    workers_ = link_.with_watch([](Watch& watch) {
      watch.drop_lost();
      return watch.members();
    });
  }

  /// The lost are told too, in case they wake: that they are, and that all is over.
  void announce(Regroup::Next next) {
    contributions_.clear();
    const std::vector<std::size_t> before = workers_;
    drop_lost();
    for (std::size_t rank = 1; rank < processes_.size(); ++rank) {
      if (next != Regroup::Next::exit && !std::ranges::binary_search(before, rank)) continue;
      ++unconfirmed_[rank];
      link_.send(rank, {Regroup{workers_, next}});
    }
  }

  bool regroup(bool goes_on) override {
    announce(goes_on && !failure_ ? Regroup::Next::attempt : Regroup::Next::nothing);
    if (auto failure = std::exchange(failure_, std::nullopt)) throw Error(*failure);
    return goes_on && !workers_.empty();
  }

  /// By rank, the Regroups that it has not sent back. Until then it speaks of an earlier attempt.
  std::vector<std::size_t> unconfirmed_;
  /// To the next exchange. A worker may be there while others have yet to leave the last run.
  std::vector<Delivery> contributions_;
  std::optional<Error> failure_;
  Backoff backoff_;
};

}  // namespace

std::unique_ptr<Ranks> server_rank(const Assembly& assembly) {
  return std::make_unique<ServerRank>(assembly);
}

}  // namespace psgd
