#pragma once

#include <memory>
#include <span>
#include <vector>

#include "numerics/region.hpp"
#include "problem/description.hpp"

namespace psgd {

class Evaluator;

/// A run of equations that touch the same part of x, and that a shuffle keeps together.
struct Group {
  std::size_t end = 0;
  /// It has so many equal runs, and steps on the k-th equation of all of them are cheapest at once.
  std::size_t abreast = 1;
};

/// One worker's part of the equations F_i(x) = y_i, with their data. An index `i` is local to the
/// shard, and the server's has no equations. Once loaded it is only seen as const and has no
/// scratch, so threads may share it, each with an evaluator of its own.
class Shard {
 public:
  explicit Shard(Description own) : description(std::move(own)) {}
  virtual ~Shard() = default;
  Shard(const Shard&) = delete;
  Shard& operator=(const Shard&) = delete;

  Description description;

  [[nodiscard]] virtual std::size_t size() const = 0;
  /// The equation's number among all equations.
  [[nodiscard]] virtual std::size_t id(std::size_t i) const = 0;
  [[nodiscard]] virtual std::size_t values_in(std::size_t i) const = 0;
  /// out = y_i
  virtual void data(std::size_t i, std::span<double> out) const = 0;
  /// The mean variance of all values over that of each, and zero for one that is left out. Only a
  /// fit under a penalty uses them.
  virtual void weights(std::size_t i, std::span<double> out) const;
  /// It must not outlive the shard.
  [[nodiscard]] virtual std::unique_ptr<Evaluator> evaluator() const = 0;

  /// Appends the parts of x that the equations read or write; by default all of it.
  virtual void touched(std::span<const std::size_t> equations, std::vector<Range>& ranges) const;
  /// They follow each other, and have all equations.
  [[nodiscard]] virtual std::vector<Group> groups() const { return {{size()}}; }

  /// Of all its equations.
  [[nodiscard]] std::size_t values() const;
  /// What the equations touch, in whole blocks.
  [[nodiscard]] Region region_of(std::span<const std::size_t> equations) const;
  /// All that this shard touches.
  [[nodiscard]] Region footprint() const;
};

}  // namespace psgd
