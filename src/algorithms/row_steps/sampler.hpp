#pragma once

#include <cstdint>
#include <vector>

#include "base/random.hpp"
#include "problem/shard.hpp"

namespace psgd {

enum class Order : std::uint8_t { uniform, shuffle, cyclic, norm };

/// The equations of one shard in the order of their draws, as a function of the draw's number.
class Sampler {
 public:
  Sampler(std::vector<Group> groups, Random random) : groups_(std::move(groups)), random_(random) {}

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

  std::vector<Group> groups_;
  Random random_;
  std::vector<Cell> cells_;
};

}  // namespace psgd
