#include "mpi/link.hpp"

#include "mpi/backoff.hpp"
#include "mpi/launcher.hpp"

namespace psgd {

Link::Link(MPI_Comm communicator, std::size_t rank, const std::vector<Process>& processes,
           Timeout timeout)
    : rank_(rank),
      processes_(processes),
      watch_(rank == 0 ? Watch(1, processes.size()) : Watch(0, 1)),
      channel_(communicator, watch_) {
  set_timeout(timeout);
}

void Link::set_timeout(Timeout timeout) {
  heartbeat_.reset();  // it may be asleep for a period of the old length
  timeout_ = timeout;
  watch_.set_times(timeout, rank_ == 0 ? timeout.seconds : timeout.last_resort());
  heartbeat_.emplace(std::bind_front(&Link::tick, this));
}

void Link::exit_with(const std::string& cause) const {
  exit_at_once(
      ExitCode::solver_failed,
      fmt::format("rank {}: {}; the same command goes on from the last checkpoint", rank_, cause));
}

// Over shared memory, a rank that dies in the middle of a send can leave its receiver spinning.
std::unique_lock<std::timed_mutex> Link::enter() {
  std::unique_lock lock(mutex_, std::try_to_lock);
  for (double waited = 0; !lock; waited += timeout_.period()) {
    if (waited > timeout_.last_resort()) exit_with("the MPI library does not return");
    static_cast<void>(lock.try_lock_for(std::chrono::duration<double>(timeout_.period())));
  }
  return lock;
}

void Link::advance() {
  try {
    channel_.progress();
  } catch (const std::exception&) {
    exit_with(current_error().what());  // with a message half received, no other can follow
  }
  for (const std::size_t rank : channel_.take_beats()) {
    awaits_answer_ = false;
    if (rank_ == 0 && beats_) channel_.send_beat(rank);
  }
}

double Link::tick(double seconds) {
  const auto lock = enter();
  watch_.pass(seconds);
  advance();
  const double period = timeout_.period();
  bool is_late = false;
  for (const std::size_t rank : watch_.members()) {
    if (watch_.silence(rank) < period || watch_.health(rank) == Health::lost) continue;
    is_late = is_late || watch_.silence(rank) > 2 * period;
    if (processes_[rank].has_ended()) watch_.note_loss(rank, Loss::death);
  }
  if (rank_ != 0 && watch_.worst() == Health::lost) {
    if (!beats_) exit_at_once(ExitCode::finished, "");
    // mpirun would wait for a frozen one, and nobody is left to tell which that is.
    for (std::size_t other = 1; other < processes_.size() && launcher_recovery() != Recovery::none;
         ++other) {
      if (other != rank_) static_cast<void>(processes_[other].kill());
    }
    exit_with(fmt::format("the server on {} is lost, as {}", processes_[0].host,
                          watch_.losses().front().cause));
  }
  since_beat_ += seconds;
  if (rank_ != 0 && beats_ && !awaits_answer_ && since_beat_ >= period / 2) {
    channel_.send_beat(0);
    awaits_answer_ = true;
    since_beat_ = 0;
  }
  // A late beat may be queued behind a payload, which moves only while MPI is called.
  return is_late ? std::min(period, 2e-3) : period;
}

void Link::send(std::size_t rank, Message message) {
  const auto lock = enter();
  channel_.send(rank, std::move(message));
}

bool Link::progress() {
  const auto lock = enter();
  advance();
  return channel_.is_receiving();
}

std::optional<std::pair<std::size_t, Message>> Link::poll() {
  const auto lock = enter();
  advance();
  return channel_.take();
}

void Link::stop_beating() {
  const auto lock = enter();
  beats_ = false;
}

void Link::close() {
  for (const Backoff backoff;; backoff.pause()) {
    const auto lock = enter();
    advance();
    if (!channel_.is_sending()) break;
  }
  heartbeat_.reset();
  channel_.stop_listening();
}

}  // namespace psgd
