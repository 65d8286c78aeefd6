#pragma once

#include <optional>
#include <vector>

#include "protocol/in_order.hpp"
#include "protocol/runtime.hpp"

namespace psgd {

/// The server's workers as a group: it sums their evaluations, raises their failures and sends
/// them home.
class WorkerPool {
 public:
  WorkerPool(Transport& transport, std::size_t workers);
  ~WorkerPool() {
    if (!is_broken_) dismiss();
  }
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  void send(std::size_t worker, Message message) { transport_.send(worker, std::move(message)); }
  /// Waits briefly, and returns a Reply or a SlabReply if one came. Throws WorkersLost.
  std::optional<Delivery> receive();

  [[nodiscard]] bool has_overdue() const { return transport_.worst_health() != Health::well; }
  [[nodiscard]] bool is_ready() const { return ready_ == footprints_.size(); }
  [[nodiscard]] const Region& footprint(std::size_t worker) const { return footprints_[worker]; }

  void begin_evaluation(const Payload& x, Evaluate order);
  [[nodiscard]] bool is_evaluating() const { return total_.has_value(); }
  /// The sums, once every worker has answered.
  std::optional<Measurement> take_evaluation();

  /// Waits until every worker has said goodbye or is lost, so that no rank is left waiting.
  const std::vector<Goodbye>& dismiss();

  [[nodiscard]] double seconds() const { return transport_.seconds(); }
  [[nodiscard]] double idle_seconds() const { return idle_seconds_; }

 private:
  Transport& transport_;
  std::vector<Region> footprints_;
  std::size_t ready_ = 0;
  std::optional<Measurement> total_;
  InOrder<Measurement> answers_;
  std::vector<Goodbye> goodbyes_;
  double idle_seconds_ = 0;
  bool is_broken_ = false;  ///< by a loss, after which the runtime sees to the others
};

}  // namespace psgd
