#include "problem/shard.hpp"

#include <algorithm>
#include <numeric>

namespace psgd {

void Shard::touched(std::span<const std::size_t> equations, std::vector<Range>& ranges) const {
  if (!equations.empty()) ranges.push_back({0, description.unknowns});
}

void Shard::weights(std::size_t /*i*/, std::span<double> out) const { std::ranges::fill(out, 1); }

std::size_t Shard::values() const {
  std::size_t count = 0;
  for (std::size_t i = 0; i < size(); ++i) count += values_in(i);
  return count;
}

Region Shard::region_of(std::span<const std::size_t> equations) const {
  std::vector<Range> ranges;
  touched(equations, ranges);
  return covering_blocks(std::move(ranges), description.block_size, description.unknowns);
}

Region Shard::footprint() const {
  constexpr std::size_t piece = 1U << 16U;
  const Region everything{{0, description.unknowns}};
  Region region;
  std::vector<std::size_t> equations;
  for (std::size_t first = 0; first < size() && region != everything; first += piece) {
    equations.resize(std::min(piece, size() - first));
    std::iota(equations.begin(), equations.end(), first);
    touched(equations, region);
    region = covering_blocks(std::move(region), description.block_size, description.unknowns);
  }
  return region;
}

}  // namespace psgd
