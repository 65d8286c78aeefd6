#pragma once

#include "method/merge.hpp"
#include "method/run_state.hpp"
#include "method/settings.hpp"
#include "numerics/region.hpp"

namespace psgd {

/// The server's operations on x and its average. The average is brought up to date block by
/// block, only where x is about to change, so that a small update costs little on a large x.
class Iterate {
 public:
  Iterate(RunState& state, const Settings& settings);

  /// ⟨x, d⟩ for `d` packed by `region`.
  [[nodiscard]] double dot_with(View d, const Region& region) const;

  /// x ← clip(x + scale d). The caller then counts the steps that this stands for.
  void add(double scale, View d, const Region& region);

  /// What the run would return now: the average if there is one, else x.
  [[nodiscard]] Vector snapshot() const;

  void restart_average();

  /// Makes an earlier snapshot the state of a run that goes no further.
  void return_to(View earlier, std::uint64_t step);

 private:
  /// Calls `action(range, weight of x)` for runs of blocks with one stamp.
  template <class Action>
  void for_each_lag(Range range, Action&& action) const;

  RunState& state_;
  const Settings& settings_;
};

}  // namespace psgd
