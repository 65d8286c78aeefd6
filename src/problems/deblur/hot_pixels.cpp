#include "deblur/hot_pixels.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/gaps.hpp"

namespace psgd {
namespace {

/// The least and the largest of the eight around a value of planes × rows × columns × channels.
Bounds around(std::span<const double> values, const Shape& shape, std::size_t at) {
  const std::size_t row = at / (shape[2] * shape[3]) % shape[1];
  const std::size_t column = at / shape[3] % shape[2];
  Bounds found{HUGE_VAL, -HUGE_VAL};
  for (std::size_t i = std::max<std::size_t>(row, 1) - 1; i < std::min(row + 2, shape[1]); ++i) {
    for (std::size_t j = std::max<std::size_t>(column, 1) - 1; j < std::min(column + 2, shape[2]);
         ++j) {
      if (i == row && j == column) continue;
      const double value =
          values[at + (i * shape[2] + j) * shape[3] - (row * shape[2] + column) * shape[3]];
      found = {std::min(found.lower, value), std::max(found.upper, value)};
    }
  }
  return found;
}

}  // namespace

std::size_t leave_out_hot_pixels(DeblurShard& shard) {
  // Under such a kernel a point of light raises a neighbour by a third of its height or more.
  const std::span<const double> weights = shard.kernel.values.as<double>();
  const auto peak = std::ranges::max_element(weights);
  Shape sides = shard.kernel.shape;
  sides.push_back(1);
  if (!(around(weights, sides, peak - weights.begin()).upper > *peak / 3)) return 0;

  std::size_t count = 0;
  for (std::size_t i = 0; i < shard.size(); ++i) {
    const Array tile = shard.filled(i);
    const std::span<const double> values = tile.values.as<double>();
    const std::size_t next = tile.shape[3];
    double steps = 0;
    for (std::size_t k = next; k < values.size(); ++k)
      steps += std::abs(values[k] - values[k - next]);
    // Neither noise nor the photons of a dark field reach twenty times the mean step.
    const double least = 20 * steps / static_cast<double>(values.size());
    for (std::size_t k = 0; k < values.size() && std::min(tile.shape[1], tile.shape[2]) > 2; ++k) {
      const std::size_t beside = k / next % tile.shape[2] > 0 ? k - next : k + next;
      if (!(std::abs(values[k] - values[beside]) > least)) continue;
      const Bounds near = around(values, tile.shape, k);
      const double excess = std::max(values[k] - near.upper, near.lower - values[k]);
      if (excess <= std::max(least, 6 * (near.upper - near.lower))) continue;
      fill(shard.tiles[i][{k, k + 1}], NAN);
      ++count;
    }
    shard.gaps[i] = count_gaps(shard.tiles[i]);
  }
  return count;
}

}  // namespace psgd
