#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "method/sampler.hpp"
#include "method/stepper.hpp"
#include "method/stopping.hpp"
#include "numerics/vector.hpp"

namespace psgd {

/// How steps shrink once a run without a noise level finds that no x fits the data.
enum class Cooling : std::uint8_t {
  none,      ///< the run seeks no least-squares solution
  by_theta,  ///< θ falls
  by_cap,    ///< a cap on the step falls, until all equations weigh the same
};

/// A job's method with every default settled: all that server and workers know of it.
struct Settings {
  StepRule rule;
  bool whole = false;      ///< all equations are taken as one
  double whole_delta = 0;  ///< their noise level, in the weighted norm
  double plain_delta = 0;
  bool conjugate = false;  ///< a whole step stays within the half-space of the last one
  Order order = Order::shuffle;
  std::uint64_t seed = 0;
  Bounds bounds;

  bool average = false;
  double average_power = 0;  ///< the iterate at step k has weight k to this power

  Cooling cooling = Cooling::none;
  Order settling_order = Order::shuffle;
  /// Under sampling by norm, this shard's mean squared norm over the largest of any shard.
  double shard_weight = 1;

  std::vector<std::size_t> shard_sizes;
  std::size_t block_size = 1;
  std::size_t local_steps = 1;
  double max_merge = 1;
  bool lockstep = true;   ///< updates merge in a fixed order, and no worker computes ahead
  bool balanced = false;  ///< every shard must get the same number of epochs

  std::uint64_t epoch_steps = 1;
  std::optional<double> history_every;  ///< in epochs
  StopRules stop;
  double data_norm = 0;

  [[nodiscard]] std::size_t workers() const { return shard_sizes.size(); }
  [[nodiscard]] double epochs_in(std::uint64_t steps) const {
    return static_cast<double>(steps) / static_cast<double>(epoch_steps);
  }

  /// The step of the first evaluation after `step`.
  [[nodiscard]] std::uint64_t mark_after(std::uint64_t step) const {
    if (!history_every) {
      const std::uint64_t epochs = step / epoch_steps;
      return (epochs + std::max<std::uint64_t>(1, epochs / 50)) * epoch_steps;
    }
    const double spacing = std::clamp(*history_every * static_cast<double>(epoch_steps), 1.0, 1e18);
    const double passed = std::floor((static_cast<double>(step) + 0.5) / spacing);
    return std::max(step + 1, static_cast<std::uint64_t>(std::round((passed + 1) * spacing)));
  }
};

}  // namespace psgd
