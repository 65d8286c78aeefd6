#pragma once

#include <map>

#include "row_steps/annealing.hpp"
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

  std::optional<StopReason> review(const Snapshot& snapshot,
                                   std::optional<StopReason> by_rules) override;
  void return_to_snapshot() override;
  [[nodiscard]] std::optional<Ending> ending() const override;
  [[nodiscard]] std::optional<double> forecast() const override;

 private:
  void apply(std::size_t worker, const Update& update, View d);
  [[nodiscard]] double weight_of(const Update& update, View d, std::uint64_t staleness) const;

  /// Where x is likely to be when an update from it arrives.
  [[nodiscard]] Vector ahead(const Region& region) const;
  void add_with_momentum(double weight, View d, const Region& region);

  const RowOptions& options_;
  Iterate iterate_;
  std::optional<Annealing> annealing_;
  Vector velocity_;  ///< empty without momentum
  /// Updates from before this one belong to an iterate that was given up.
  std::uint64_t first_version_ = 0;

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
