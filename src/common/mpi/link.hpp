#pragma once

#include <mutex>

#include "base/process.hpp"
#include "mpi/channel.hpp"
#include "mpi/deadline.hpp"

namespace psgd {

/// The server's line to all workers, or a worker's to the server. A thread keeps up the heartbeat
/// whatever the rank is busy with, and ends a worker whose server is gone.
///
/// A worker beats and the server answers. The next beat waits for that answer, so nothing piles up
/// before a frozen rank.
class Link {
 public:
  /// `processes` has an entry for each rank.
  Link(MPI_Comm communicator, std::size_t rank, const std::vector<Process>& processes,
       Timeout timeout);

  void send(std::size_t rank, Message message);
  /// Returns whether a message has begun to arrive.
  bool progress();
  /// Never waits.
  std::optional<std::pair<std::size_t, Message>> poll();

  void set_timeout(Timeout timeout);
  /// For the time of the call, the heartbeat leaves the watch alone.
  template <class Action>
  auto with_watch(Action&& action) {
    const auto lock = enter();
    return action(watch_);
  }

  /// The work is over, so no beat follows. Silence still counts, but a worker ends quietly.
  void stop_beating();
  /// Waits for what was sent, and leaves MPI to the calling thread.
  void close();

 private:
  std::unique_lock<std::timed_mutex> enter();
  void advance();
  double tick(double seconds);
  [[noreturn]] void exit_with(const std::string& cause) const;

  const std::size_t rank_;
  const std::vector<Process>& processes_;
  Timeout timeout_;
  std::timed_mutex mutex_;  ///< for MPI and all below

  Watch watch_;
  Channel channel_;
  bool beats_ = true;
  bool awaits_answer_ = false;
  double since_beat_ = 0;
  std::optional<Ticker> heartbeat_;
};

}  // namespace psgd
