#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "run/stopping.hpp"

namespace psgd {

/// What the server must know of a run, whatever its algorithm.
struct Settings {
  std::vector<std::size_t> shard_sizes;
  std::uint64_t epoch_steps = 1;
  std::optional<double> history_every;  ///< in epochs
  StopRules stop;
  std::string divergence_remedy;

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
