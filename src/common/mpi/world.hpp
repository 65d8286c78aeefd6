#pragma once

#include <memory>

#include "base/ticker.hpp"
#include "protocol/runtime.hpp"

namespace psgd {

class Ranks;

/// The ranks of this launch, of which rank 0 is the server. It starts MPI and ends it. A process
/// that no launcher started is a world of one, and never starts MPI.
class World {
 public:
  /// The timeout holds until a run sets its own. `before_others_end_mpi` is for a process whose
  /// other code may use MPI too, and start or end it; it must call `end`.
  explicit World(Timeout timeout, std::function<void()> before_others_end_mpi = nullptr);
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  /// Whether it speaks for the launch: the server, or the first of several lone copies.
  [[nodiscard]] bool is_first() const;
  /// Whether its exit code is to tell how the run went.
  [[nodiscard]] bool is_server() const { return rank_ == 0; }

  /// Null for a world of one. Every rank must ask once, and all must run the same `release`.
  /// Refuses lone copies, each of which would run the whole job.
  [[nodiscard]] Runtime* runtime(const std::string& release);

  /// Every rank calls it last. Where a lost worker lives on, it ends the process with `code`.
  void end(ExitCode code);

 private:
  [[nodiscard]] Ticker deadline_to_start() const;
  void start_mpi();
  void watch_for_end_of_mpi();

  Timeout timeout_;
  std::function<void()> before_others_end_mpi_;
  bool started_ = false;
  bool ends_mpi_ = false;
  std::size_t rank_ = 0;
  std::size_t size_ = 1;
  std::unique_ptr<Ranks> ranks_;
};

}  // namespace psgd
