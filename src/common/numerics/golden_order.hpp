#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

namespace psgd {

/// 0 to `count` − 1 by the golden ratio, so that each is far from those just before it.
inline std::vector<std::size_t> golden_order(std::size_t count) {
  std::vector<std::size_t> turns(count);
  std::iota(turns.begin(), turns.end(), 0);
  std::ranges::sort(turns, {}, [](std::size_t turn) {
    return std::fmod(static_cast<double>(turn) * std::numbers::phi, 1);
  });
  std::vector<std::size_t> order(count);
  for (std::size_t item = 0; item < count; ++item) order[turns[item]] = item;
  return order;
}

}  // namespace psgd
