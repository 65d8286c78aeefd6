#pragma once

#include <vector>

#include "numerics/vector.hpp"

namespace psgd {

/// A part of the iterate: ascending ranges that do not touch each other.
using Region = std::vector<Range>;

std::size_t region_size(const Region& region);

/// The smallest region of whole blocks that covers `ranges`, which may come in any order.
Region covering_blocks(std::vector<Range> ranges, std::size_t block_size, std::size_t unknowns);

/// Calls `action(in the iterate, in the packed values)` for each range.
template <class Action>
void for_each_range(const Region& region, Action&& action) {
  std::size_t offset = 0;
  for (const Range& range : region) {
    action(range, Range{offset, offset + range.size()});
    offset += range.size();
  }
}

/// ⟨x, packed⟩ over the region, for an x that is whole or packed. Both give the same bits, which
/// the merge relies on where x has not moved.
double dot_over(const Region& region, View x, View packed);

Vector pack(View whole, const Region& region);
void unpack(View packed, const Region& region, MutableView whole);

}  // namespace psgd
