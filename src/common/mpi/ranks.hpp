#pragma once

#include "mpi/link.hpp"
#include "protocol/runtime.hpp"

namespace psgd {

/// What each rank tells all others at the start.
struct Introduction {
  Process process;
  std::string memory_pool;
  void fields(auto&& each) { each(process, memory_pool); }
};

/// What each rank knows once all have started.
struct Assembly {
  MPI_Comm communicator;
  std::vector<Introduction> all;
  Timeout timeout;
};

/// A runtime of MPI ranks. All talk goes through the server, which alone decides who is lost: MPI's
/// own collectives would wait for a lost rank for ever. A worker takes the server's messages in
/// order, so it learns of a loss at the very point where the server stopped.
class Ranks : public Runtime {
 public:
  Ranks(std::size_t rank, const Assembly& assembly);

  [[nodiscard]] std::size_t ranks() const override { return workers_.size() + 1; }
  [[nodiscard]] std::string describe() const override;
  void together(const std::function<void(Collective&)>& work) override;
  void set_timeout(Timeout timeout) override { link_.set_timeout(timeout); }

  /// Waits for the ranks that are left, and returns the processes of the others. A worker returns
  /// only if the server goes on to `disband`.
  virtual std::vector<Process> call_roll() = 0;
  /// MPI may end after this.
  virtual void disband() { link_.close(); }
  [[nodiscard]] Timeout timeout() const {
    return link_.with_watch([](const Watch& watch) { return watch.timeout(); });
  }

  /// As Collective::exchange.
  virtual std::string exchange(const std::string& own, const Collective::Join& join) = 0;

 protected:
  /// Of a worker among those that are left; their number for any other rank.
  [[nodiscard]] std::size_t index_of(std::size_t rank) const;
  [[nodiscard]] std::vector<Process> lost_processes() const;

  const std::size_t rank_;
  std::vector<Process> processes_;
  std::vector<std::size_t> workers_;  ///< their ranks
  mutable Link link_;

 private:
  std::vector<bool> shares_memory_;  ///< by rank, with this one
};

std::unique_ptr<Ranks> server_rank(const Assembly& assembly);
std::unique_ptr<Ranks> worker_rank(std::size_t rank, const Assembly& assembly);

}  // namespace psgd
