#pragma once

#include <cstddef>

#include "base/random.hpp"

namespace psgd {

/// One hand of items dealt like cards, with each round starting at a hashed player. Every hand
/// is an even sample of the whole, however the items are sorted and whatever period they have.
struct Share {
  std::size_t index = 0;  ///< equal to `count` on the server, which gets nothing
  std::size_t count = 1;

  [[nodiscard]] bool is_server() const { return index == count; }

  /// The item that this hand gets in a round, which is also the item's local index.
  [[nodiscard]] std::size_t item(std::size_t round) const {
    if (count == 1) return round;
    return round * count + (index + Random(0, Purpose::deal).index(round, count)) % count;
  }
  [[nodiscard]] bool owns(std::size_t id) const { return !is_server() && item(id / count) == id; }
  [[nodiscard]] std::size_t size(std::size_t items) const {
    if (is_server()) return 0;
    return items / count + (item(items / count) < items ? 1 : 0);
  }

  /// Where this hand begins when items go out in unbroken runs instead.
  [[nodiscard]] std::size_t run_begin(std::size_t items) const { return items * index / count; }
  [[nodiscard]] std::size_t run_end(std::size_t items) const {
    return is_server() ? items : items * (index + 1) / count;
  }
};

}  // namespace psgd
