#include "mpi/world.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <cstdlib>
#include <numeric>

#include "base/text.hpp"
#include "mpi/backoff.hpp"
#include "mpi/channel.hpp"

namespace psgd {
namespace {

class MpiCollective final : public Collective {
 public:
  MpiCollective(std::size_t rank, std::size_t ranks)
      : Collective({(rank + ranks - 1) % ranks, ranks - 1}, rank == 0) {}

 private:
  std::vector<std::string> exchange(const std::string& own) override {
    const int length = checked_cast<int>(own.size());
    std::vector<int> lengths(share.count + 1);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD, &request);
    wait_for(request);
    std::string all(checked_cast<int>(std::reduce(lengths.begin(), lengths.end(), std::size_t{0})),
                    '\0');
    std::vector<int> offsets(lengths.size());
    std::exclusive_scan(lengths.begin(), lengths.end(), offsets.begin(), 0);
    MPI_Iallgatherv(own.data(), length, MPI_BYTE, all.data(), lengths.data(), offsets.data(),
                    MPI_BYTE, MPI_COMM_WORLD, &request);
    wait_for(request);
    std::vector<std::string> parts;
    for (std::size_t rank = 0; rank < lengths.size(); ++rank)
      parts.push_back(all.substr(offsets[rank], lengths[rank]));
    return parts;
  }
};

class MpiTransport final : public Transport {
 public:
  void send(std::size_t worker, Message message) override {
    channel_.send(checked_cast<int>(worker + 1), std::move(message));
    backoff_.restart();
  }

  std::optional<Delivery> receive() override {
    for (const Stopwatch call; call.seconds() < longest_wait; backoff_.pause()) {
      channel_.progress();
      if (auto taken = channel_.take()) {
        backoff_.restart();
        return Delivery{static_cast<std::size_t>(taken->first - 1), std::move(taken->second)};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] double seconds() const override { return clock_.seconds(); }

 private:
  Channel channel_;
  Backoff backoff_;
  Stopwatch clock_;
};

class MpiOutbox final : public Outbox {
 public:
  void send(Message message) override { channel.send(0, std::move(message)); }
  void after_steps(std::size_t /*steps*/) override { channel.progress(); }

  Channel channel;
};

class MpiRuntime final : public Runtime {
 public:
  MpiRuntime(std::size_t rank, std::size_t size) : rank_(rank), size_(size) {}

  [[nodiscard]] std::size_t ranks() const override { return size_; }
  [[nodiscard]] std::string describe() const override { return counted(size_ - 1, "worker"); }

  void together(const std::function<void(Collective&)>& work) override {
    MpiCollective collective(rank_, size_);
    collective.together([&] { work(collective); });
  }

  std::unique_ptr<Transport> connect(std::vector<Handler> workers) override {
    if (rank_ == 0) return std::make_unique<MpiTransport>();
    serve(workers.front());
    return nullptr;
  }

 private:
  /// Up to and including Shutdown.
  void serve(const Handler& handle) const {
    MpiOutbox outbox;
    for (Backoff backoff;;) {
      try {
        outbox.channel.progress();
      } catch (const std::exception&) {
        // With a message half received, the server can no longer be told.
        fmt::print(stderr, "psgd_mpi: error: rank {}: {}\n", rank_, current_error().what());
        MPI_Abort(MPI_COMM_WORLD, static_cast<int>(ExitCode::solver_failed));
      }
      const auto taken = outbox.channel.take();
      if (!taken) {
        backoff.pause();
        continue;
      }
      handle(taken->second, outbox);
      if (std::holds_alternative<Shutdown>(taken->second.header)) return;
      backoff.restart();
    }
  }

  std::size_t rank_;
  std::size_t size_;
};

bool was_launched() {
  return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMIX_RANK") != nullptr ||
         std::getenv("PMI_RANK") != nullptr;
}

}  // namespace

World::World() : started_(was_launched()) {
  if (!started_) return;
  // A rank that outlived a killed launcher would keep the output folder locked.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_TIMERSLACK, 5000);  // in nanoseconds; the default is longer than a short pause
  // On a full machine the library would yield at each poll, and lose the core for a whole turn.
  setenv("OMPI_MCA_mpi_yield_when_idle", "0", 0);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  int value = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &value);
  rank_ = value;
  MPI_Comm_size(MPI_COMM_WORLD, &value);
  size_ = value;
}

World::~World() {
  if (!started_) return;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);  // MPI_Finalize would poll harder while the server writes
  wait_for(request);
  MPI_Finalize();
}

std::unique_ptr<Runtime> World::runtime(const std::string& release) const {
  if (size_ == 1) return nullptr;
  const std::vector<std::string> all =
      MpiCollective(rank_, size_)
          .gather_bytes(fmt::format("{} (protocol {})", release, protocol_version));
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    if (all[rank] != all[0])
      throw input_error(
          "rank {} runs psgd_mpi {}, but rank 0 runs {}; install one release on all nodes", rank,
          all[rank], all[0]);
  }
  return std::make_unique<MpiRuntime>(rank_, size_);
}

}  // namespace psgd
