#pragma once

#include "algorithm/algorithm.hpp"

namespace psgd {

/// The server's x and its weighted average. The average is brought up to date block by block, only
/// where x is about to change, so that a small update costs little on a large x.
class Iterate {
 public:
  /// The iterate at step k has the weight k to the `power`.
  Iterate(RunState& state, const Description& description, double power)
      : state_(state), description_(description), power_(power) {}

  void exchange_state(StateArchive& archive);

  /// x ← clip(x + scale d), for `d` packed by `region`. The caller then counts the steps.
  void add(double scale, View d, const Region& region);

  [[nodiscard]] bool has_average() const { return !average_.empty(); }
  /// From the current x and step.
  void restart_average();
  /// The average if there is one, else x.
  [[nodiscard]] Vector estimate() const;

 private:
  /// Calls `action(range, weight of x)` for runs of blocks with one stamp.
  template <class Action>
  void for_each_lag(Range range, Action&& action) const;

  RunState& state_;
  const Description& description_;
  double power_;
  Vector average_;              ///< each block as it was at its stamp
  std::vector<double> stamps_;  ///< in steps
  std::uint64_t average_from_ = 0;
};

}  // namespace psgd
