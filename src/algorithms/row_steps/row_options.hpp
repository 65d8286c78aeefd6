#pragma once

#include "row_steps/sampler.hpp"
#include "stepping/step_options.hpp"

namespace psgd {

struct RowStyle {
  StepStyle step;
  bool is_cyclic = false;
  std::optional<double> fixed_step;  ///< its default, if that is not Landweber's
};

struct RowOptions {
  StepRule rule;
  Order order = Order::shuffle;
  std::uint64_t seed = 0;
  bool average = false;

  /// A factor on θ for each local equation, or none.
  std::vector<double> relaxations;
  bool regularises = true;
  /// Under sampling by norm, this shard's mean squared norm over the largest of any shard.
  double shard_weight = 1;

  std::size_t local_steps = 1;
  double max_merge = 1;
  std::size_t at_once = SIZE_MAX;  ///< so many workers may have a batch
  double crowd = 1;                ///< so many do step at once
  double momentum = 0;
  bool lockstep = true;   ///< updates merge in a fixed order, and no worker computes ahead
  bool balanced = false;  ///< every shard must get the same number of epochs
};

std::vector<Option> row_options();
RowOptions read_row_options(const Planning& planning, const RowStyle& style);

}  // namespace psgd
