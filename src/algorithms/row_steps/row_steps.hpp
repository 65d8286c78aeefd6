#pragma once

#include <map>

#include "row_steps/row_messages.hpp"
#include "row_steps/schedule.hpp"
#include "stepping/iterate.hpp"

namespace psgd {

/// The server's half of the row methods: it hands out batches, and merges the updates, however
/// stale, by the rule of merge.hpp.
class RowSteps final : public Algorithm {
 public:
  RowSteps(const ServerContext& server, const RowOptions& options);

  void exchange_state(StateArchive& archive) override;
  void begin() override;
  void hand_out() override;
  void merge(std::size_t worker, const Reply& reply, const Payload& payload) override;
  [[nodiscard]] bool can_pause() const override;

  [[nodiscard]] Payload estimate() const override { return Payload(iterate_.estimate()); }
  void note_snapshot() override;

  void return_to_snapshot() override;

 private:
  void apply(std::size_t worker, const Update& update, View d);
  [[nodiscard]] double weight_of(const Update& update, View d, std::uint64_t staleness) const;

  const RowOptions& options_;
  Iterate iterate_;

  std::vector<std::uint64_t> drawn_;  ///< merged draws of each worker
  std::optional<Schedule> schedule_;
  std::vector<double> last_weights_;

  /// In lockstep, the updates that wait for the rest of their round.
  std::map<std::size_t, std::pair<Update, Payload>> round_;
  std::uint64_t round_steps_ = 0;

  std::vector<std::uint64_t> drawn_at_snapshot_;  ///< empty before the first
  std::uint64_t snapshot_step_ = 0;
};

}  // namespace psgd
