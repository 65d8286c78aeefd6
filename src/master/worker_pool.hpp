#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/stopwatch.hpp"
#include "master/assessor.hpp"
#include "protocol/transport.hpp"

namespace psgd {

/// Of one launch.
struct WorkerRecord {
  std::uint64_t steps = 0;
  std::uint64_t updates = 0;
  std::uint64_t staleness = 0;  ///< summed over the updates
  double busy_seconds = 0;
  double peak_memory = 0;
};

/// The server's workers as a group: it sums their evaluations, raises their failures and sends
/// them home.
class WorkerPool {
 public:
  WorkerPool(Transport& transport, std::size_t workers)
      : records(workers), transport_(transport), footprints_(workers) {}
  /// Waits until every worker has said goodbye, so that no rank is left waiting.
  ~WorkerPool();
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  void send(std::size_t worker, Message message) { transport_.send(worker, std::move(message)); }

  /// Waits briefly, and returns a Request or an Update if one came.
  std::optional<Delivery> receive();

  [[nodiscard]] bool is_ready() const { return ready_ == records.size(); }
  [[nodiscard]] bool is_evaluating() const { return snapshot_.has_value(); }
  void begin_evaluation(Snapshot snapshot, Evaluate order);
  /// The snapshot, once every worker has answered.
  std::optional<Snapshot> take_evaluation();

  [[nodiscard]] double seconds() const { return transport_.seconds(); }
  [[nodiscard]] double idle_seconds() const { return idle_seconds_; }

  std::vector<WorkerRecord> records;

 private:
  void add_answers();

  Transport& transport_;
  std::vector<Region> footprints_;
  std::size_t ready_ = 0;
  std::optional<Snapshot> snapshot_;
  std::map<std::size_t, Message> early_answers_;
  std::size_t answered_ = 0;
  double idle_seconds_ = 0;
};

}  // namespace psgd
