#include "numerics/region.hpp"

#include <algorithm>

#include "numerics/kernels.hpp"

namespace psgd {

std::size_t region_size(const Region& region) {
  std::size_t size = 0;
  for (const Range& range : region) size += range.size();
  return size;
}

Region covering_blocks(std::vector<Range> ranges, std::size_t block_size, std::size_t unknowns) {
  std::ranges::sort(ranges, {}, &Range::begin);
  Region region;
  for (const Range& range : ranges) {
    if (range.size() == 0) continue;
    const Range blocks{range.begin / block_size * block_size,
                       std::min(ceil_div(range.end, block_size) * block_size, unknowns)};
    if (!region.empty() && blocks.begin <= region.back().end) {
      region.back().end = std::max(region.back().end, blocks.end);
    } else {
      region.push_back(blocks);
    }
  }
  return region;
}

double dot_over(const Region& region, View x, View packed) {
  const bool is_packed = x.size == packed.size;
  double sum = 0;
  for_each_range(region,
                 [&](Range at, Range part) { sum += dot(x[is_packed ? part : at], packed[part]); });
  return sum;
}

Vector pack(View whole, const Region& region) {
  Vector packed = Vector::uninitialized(whole.precision, region_size(region));
  for_each_range(region, [&](Range at, Range part) { copy(whole[at], packed[part]); });
  return packed;
}

void unpack(View packed, const Region& region, MutableView whole) {
  for_each_range(region, [&](Range at, Range part) { copy(packed[part], whole[at]); });
}

}  // namespace psgd
