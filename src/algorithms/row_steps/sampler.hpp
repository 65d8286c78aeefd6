#pragma once

#include <cstdint>
#include <vector>

#include "base/random.hpp"

namespace psgd {

enum class Order : std::uint8_t { uniform, shuffle, cyclic, norm };

/// The equations of one shard in the order of their draws, as a function of the draw's number.
class Sampler {
 public:
  /// `group_ends` divides the shard into runs that a shuffle keeps together; the last is its size.
  Sampler(std::vector<std::size_t> group_ends, Random random)
      : group_ends_(std::move(group_ends)), random_(random) {}

  /// Must precede any draw by norm.
  void set_weights(std::vector<double> weights);

  [[nodiscard]] std::vector<std::size_t> draw(Order order, std::uint64_t first,
                                              std::size_t count) const;

 private:
  /// One cell of Walker's alias table.
  struct Cell {
    double keep;
    std::size_t other;
  };

  void shuffle(std::uint64_t first, std::vector<std::size_t>& drawn) const;
  void redirect_by_norm(std::uint64_t first, std::vector<std::size_t>& drawn) const;

  std::vector<std::size_t> group_ends_;
  Random random_;
  std::vector<Cell> cells_;
};

}  // namespace psgd
