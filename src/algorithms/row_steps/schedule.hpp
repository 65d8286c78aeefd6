#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "row_steps/row_options.hpp"

namespace psgd {

/// Decides which worker takes how many steps next.
class Schedule {
 public:
  struct Batch {
    std::size_t worker;
    std::uint64_t first_draw;
    std::uint64_t count;
    Region region;
  };

  /// `drawn` counts each worker's merged draws. They are dealt anew if they do not fit these
  /// workers.
  Schedule(std::vector<std::uint64_t>& drawn, const RunState& state, const Settings& settings,
           const RowOptions& options);

  void note_request(std::size_t worker, Region region) {
    wanted_[worker] = std::move(region);
    heard_at_[worker] = assigned_steps_;
  }

  [[nodiscard]] std::uint64_t next_draw(std::size_t worker) const { return assigned_[worker]; }

  /// Steps that were handed out and are not merged yet.
  [[nodiscard]] std::uint64_t outstanding() const { return assigned_steps_ - state_.done.steps; }

  /// The next round in lockstep: all of it, or nothing while a request is missing. Its sizes
  /// depend on neither the clock nor when the run was resumed.
  std::vector<Batch> next_round();

  /// A batch for each worker that waits. With `hold_leaders`, none gets far ahead of the slowest.
  std::vector<Batch> next_batches(bool hold_leaders);

  /// Whether so many steps were handed out since `step` that all must wait for who is behind.
  [[nodiscard]] bool is_far_beyond(std::uint64_t step) const {
    return assigned_steps_ > step + longest_lead_;
  }

  /// Whether each worker has done a fair part of the steps since it had drawn `earlier`. Without
  /// this test, evaluations would take all the time of a slow worker.
  [[nodiscard]] bool all_moved_since(const std::vector<std::uint64_t>& earlier,
                                     std::uint64_t steps) const;

 private:
  /// Each worker's draws when the run has `steps`, in proportion to the shards' sizes.
  [[nodiscard]] std::vector<std::uint64_t> quotas(std::uint64_t steps) const;
  [[nodiscard]] std::uint64_t round_boundary() const;
  /// Those with equations; if they take turns, the one that has drawn least of its shard first.
  [[nodiscard]] std::vector<std::size_t> queue() const;
  /// Whether it has a batch that is not merged yet.
  [[nodiscard]] bool is_busy(std::size_t worker) const {
    return assigned_[worker] > drawn_[worker];
  }
  [[nodiscard]] bool awaits_straggler() const;
  [[nodiscard]] double epochs_held(std::size_t worker) const;
  Batch assign(std::size_t worker, std::uint64_t count);

  const std::vector<std::uint64_t>& drawn_;
  const RunState& state_;
  const Settings& settings_;
  const RowOptions& options_;
  std::vector<std::optional<Region>> wanted_;
  std::vector<std::uint64_t> assigned_;
  std::uint64_t assigned_steps_;
  /// For each worker, the steps handed out when it was last given some, or asked for them.
  std::vector<std::uint64_t> heard_at_;
  std::uint64_t longest_lead_;
  std::vector<std::uint64_t> final_quotas_;
  std::vector<std::uint64_t> held_from_;  ///< empty while leaders run free
};

}  // namespace psgd
