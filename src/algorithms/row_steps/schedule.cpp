#include "row_steps/schedule.hpp"

#include <algorithm>
#include <numeric>

namespace psgd {
namespace {

/// In steps. A frozen worker must cost little of the budget, and a few epochs on a part of the
/// data are soon undone. But a round or two are always under way.
std::uint64_t longest_lead(const Settings& settings, const RowOptions& options) {
  constexpr std::uint64_t few = 4;
  return std::max(std::min(few * settings.epoch_steps, settings.stop.budget / 10),
                  few * settings.workers() * options.local_steps);
}

}  // namespace

Schedule::Schedule(std::vector<std::uint64_t>& drawn, const RunState& state,
                   const Settings& settings, const RowOptions& options)
    : drawn_(drawn),
      state_(state),
      settings_(settings),
      options_(options),
      wanted_(settings.workers()),
      assigned_steps_(state.done.steps),
      heard_at_(settings.workers(), assigned_steps_),
      longest_lead_(longest_lead(settings, options)),
      final_quotas_(quotas(settings.stop.budget)) {
  bool fits = drawn.size() == settings.workers();
  if (fits && options.lockstep) {
    const auto most = quotas(std::max(round_boundary(), state.done.steps));
    fits = std::ranges::equal(drawn, most, std::less_equal<>());
  }
  if (!fits) drawn = quotas(state.done.steps);
  assigned_ = drawn;
}

std::vector<std::uint64_t> Schedule::quotas(std::uint64_t steps) const {
  __extension__ using Wide = unsigned __int128;
  std::uint64_t equations = std::reduce(settings_.shard_sizes.begin(), settings_.shard_sizes.end());
  const std::uint64_t epochs = steps / equations;
  std::uint64_t left = steps % equations;
  std::vector<std::uint64_t> shares;
  // Rounded one worker after another, so that no share falls as the steps grow.
  for (const std::size_t size : settings_.shard_sizes) {
    const auto part =
        size == 0 ? 0 : static_cast<std::uint64_t>((Wide{left} * size + equations / 2) / equations);
    shares.push_back(epochs * size + part);
    left -= part;
    equations -= size;
  }
  return shares;
}

std::uint64_t Schedule::round_boundary() const {
  const std::uint64_t epoch_end =
      (state_.done.steps / settings_.epoch_steps + 1) * settings_.epoch_steps;
  return std::min({epoch_end, state_.next_mark, settings_.stop.budget});
}

Schedule::Batch Schedule::assign(std::size_t worker, std::uint64_t count) {
  Batch batch{worker, assigned_[worker], count, *std::exchange(wanted_[worker], std::nullopt)};
  assigned_[worker] += count;
  assigned_steps_ += count;
  heard_at_[worker] = assigned_steps_;
  return batch;
}

std::vector<std::size_t> Schedule::queue() const {
  std::vector<std::size_t> workers;
  for (std::size_t worker = 0; worker < wanted_.size(); ++worker) {
    if (settings_.shard_sizes[worker] > 0) workers.push_back(worker);
  }
  if (options_.at_once < workers.size())
    std::ranges::stable_sort(workers, {}, [&](std::size_t worker) {
      return static_cast<double>(assigned_[worker]) /
             static_cast<double>(settings_.shard_sizes[worker]);
    });
  return workers;
}

std::vector<Schedule::Batch> Schedule::next_round() {
  std::vector<Batch> round;
  for (std::size_t worker = 0; worker < wanted_.size(); ++worker) {
    if (!wanted_[worker] && settings_.shard_sizes[worker] > 0) return round;
  }
  const auto most = quotas(round_boundary());
  for (const std::size_t worker : queue()) {
    if (most[worker] <= assigned_[worker] || round.size() == options_.at_once) continue;
    round.push_back(assign(
        worker, std::min<std::uint64_t>(options_.local_steps, most[worker] - assigned_[worker])));
  }
  return round;
}

double Schedule::epochs_held(std::size_t worker) const {
  return static_cast<double>(assigned_[worker] - held_from_[worker]) /
         static_cast<double>(settings_.shard_sizes[worker]);
}

bool Schedule::awaits_straggler() const {
  for (std::size_t worker = 0; worker < wanted_.size(); ++worker) {
    const bool owes_message = !wanted_[worker] || is_busy(worker);
    if (owes_message && settings_.shard_sizes[worker] > 0 && is_far_beyond(heard_at_[worker]))
      return true;
  }
  return false;
}

std::vector<Schedule::Batch> Schedule::next_batches(bool hold_leaders) {
  if (awaits_straggler()) return {};
  const auto allowed = [&](std::size_t worker) {
    std::uint64_t count =
        std::min<std::uint64_t>(options_.local_steps, settings_.stop.budget - assigned_steps_);
    if (options_.balanced)
      count =
          std::min(count, std::max(final_quotas_[worker], assigned_[worker]) - assigned_[worker]);
    return settings_.shard_sizes[worker] == 0 ? 0 : count;
  };
  if (!hold_leaders) held_from_.clear();
  if (hold_leaders && held_from_.empty()) held_from_ = assigned_;
  double slowest = infinity;
  for (std::size_t worker = 0; worker < held_from_.size(); ++worker) {
    if (allowed(worker) > 0) slowest = std::min(slowest, epochs_held(worker));
  }
  std::vector<Batch> batches;
  const bool take_turns = options_.at_once != SIZE_MAX;
  std::size_t busy = 0;
  for (std::size_t worker = 0; worker < wanted_.size() && take_turns; ++worker)
    busy += is_busy(worker) ? 1 : 0;
  if (busy == options_.at_once) return batches;
  for (const std::size_t worker : queue()) {
    if (!wanted_[worker] || allowed(worker) == 0) continue;
    if (take_turns && (is_busy(worker) || busy + batches.size() == options_.at_once)) continue;
    const double lead = 1.5 * static_cast<double>(options_.local_steps) /
                        static_cast<double>(settings_.shard_sizes[worker]);
    if (!hold_leaders || epochs_held(worker) <= slowest + lead)
      batches.push_back(assign(worker, allowed(worker)));
  }
  return batches;
}

bool Schedule::all_moved_since(const std::vector<std::uint64_t>& earlier,
                               std::uint64_t steps) const {
  const double fair = 0.5 * std::min(1.0, settings_.epochs_in(steps));
  for (std::size_t worker = 0; worker < earlier.size(); ++worker) {
    const double share = fair * static_cast<double>(settings_.shard_sizes[worker]);
    if (static_cast<double>(drawn_[worker] - earlier[worker]) < std::floor(share)) return false;
  }
  return true;
}

}  // namespace psgd
