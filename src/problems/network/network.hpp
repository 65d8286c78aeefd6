#pragma once

#include <functional>

#include "network/scorer.hpp"
#include "problem/evaluator.hpp"

namespace psgd {

/// F_i is in the target's own units. Scaling the targets is a weight on the data norm.
class NetworkShard final : public Shard {
 public:
  NetworkShard(Description own, std::shared_ptr<const Scorer> own_scorer)
      : Shard(std::move(own)), scorer(std::move(own_scorer)), network(scorer->data) {}

  [[nodiscard]] std::size_t size() const override { return network.samples.sets[train].size(); }
  [[nodiscard]] std::size_t id(std::size_t i) const override {
    return network.samples.numbers[row(i)];
  }
  [[nodiscard]] std::size_t values_in(std::size_t /*i*/) const override {
    return network.samples.outputs();
  }
  void data(std::size_t i, std::span<double> out) const override;
  [[nodiscard]] std::unique_ptr<Evaluator> evaluator() const override;

  [[nodiscard]] std::size_t row(std::size_t i) const { return network.samples.sets[train][i]; }

  std::shared_ptr<const Scorer> scorer;
  const NetworkData& network;
  /// The run's first iterate, with which the relative residuals compare.
  std::function<Vector()> start;
};

}  // namespace psgd
