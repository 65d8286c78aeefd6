#include "protocol/thread_transport.hpp"

#include <sched.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/stopwatch.hpp"
#include "base/text.hpp"

namespace psgd {
namespace {

/// For any number of senders and one receiver.
class Mailbox {
 public:
  void put(Delivery delivery) {
    {
      const std::lock_guard lock(mutex_);
      waiting_.push_back(std::move(delivery));
    }
    arrived_.notify_one();
  }

  /// Returns nothing after `seconds`.
  std::optional<Delivery> take(double seconds) {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait_for(lock, std::chrono::duration<double>(seconds),
                           [&] { return !waiting_.empty(); }))
      return std::nullopt;
    Delivery first = std::move(waiting_.front());
    waiting_.pop_front();
    return first;
  }

  bool is_empty() {
    const std::lock_guard lock(mutex_);
    return waiting_.empty();
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Delivery> waiting_;
};

class WorkerEnd final : public Outbox {
 public:
  WorkerEnd(Mailbox& server, Mailbox& own, std::size_t worker)
      : server_(server), own_(own), worker_(worker) {}
  void send(Message message) override { server_.put({worker_, std::move(message)}); }
  bool is_called_off() override { return !own_.is_empty(); }

 private:
  Mailbox& server_;
  Mailbox& own_;
  std::size_t worker_;
};

class ThreadTransport final : public Transport {
 public:
  explicit ThreadTransport(std::vector<Handler> workers)
      : workers_(std::move(workers)), inboxes_(workers_.size()) {
    for (std::size_t worker = 0; worker < workers_.size(); ++worker)
      threads_.emplace_back([this, worker](const std::stop_token& stop) { serve(worker, stop); });
  }

  void send(std::size_t worker, Message message) override {
    inboxes_[worker].put({worker, std::move(message)});
  }
  std::optional<Delivery> receive() override { return server_.take(longest_wait); }
  [[nodiscard]] double seconds() const override { return clock_.seconds(); }

 private:
  /// `stop` matters only if the run never began, as when the system refuses a later thread.
  void serve(std::size_t worker, const std::stop_token& stop) {
    WorkerEnd end(server_, inboxes_[worker], worker);
    while (!stop.stop_requested()) {
      const auto delivery = inboxes_[worker].take(10 * longest_wait);
      if (!delivery) continue;
      workers_[worker](delivery->message, end);
      if (std::holds_alternative<Shutdown>(delivery->message.header)) return;
    }
  }

  std::vector<Handler> workers_;
  std::vector<Mailbox> inboxes_;
  Mailbox server_;
  Stopwatch clock_;
  std::vector<std::jthread> threads_;  ///< last, so that they end first
};

}  // namespace

std::string ThreadRuntime::describe() const { return counted(workers_, "worker thread"); }

std::unique_ptr<Transport> ThreadRuntime::connect(std::vector<Handler> workers) {
  return std::make_unique<ThreadTransport>(std::move(workers));
}

std::size_t available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores)
                                                          : std::thread::hardware_concurrency();
}

}  // namespace psgd
