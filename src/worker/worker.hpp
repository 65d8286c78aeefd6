#pragma once

#include "algorithm/method.hpp"

namespace psgd {

/// Answers the server's messages from one shard of the equations.
class Worker {
 public:
  Worker(const Problem& problem, const Plan& plan, std::size_t index,
         std::optional<std::size_t> rank);
  /// For the images of a stack that are not in its shard.
  std::function<void(const SlabTask&, Outbox&)> take_slab;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// A failure is sent to the server; after one, only Shutdown is answered.
  void handle(const Message& message, Outbox& outbox);

 private:
  void work(const Message& message, Outbox& outbox);
  void fail(const Error& error, Outbox& outbox);

  const Plan& plan_;
  std::optional<std::size_t> rank_;  ///< none within another worker, which names its own
  Workspace workspace_;
  std::unique_ptr<TaskRunner> runner_;
  double busy_seconds_ = 0;
  bool failed_ = false;
};

}  // namespace psgd
