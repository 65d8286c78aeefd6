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

class NetworkEvaluator : public Evaluator {
 public:
  explicit NetworkEvaluator(const NetworkShard& own)
      : Evaluator(own), own_(own), data_(own.network) {}

  bool forward(std::size_t i, View x, std::span<double> out) override;
  bool add_adjoint(std::size_t i, View x, std::span<const double> w, MutableView out) override;
  void weigh(std::size_t i, std::span<double> r) override;
  void take_steps(Stepper& stepper, std::span<const std::size_t> equations, MutableView x,
                  Bounds bounds) override;
  Measurement sweep(View x, MutableView gradient) override;
  Measurement survey(View x) override;
  void add_column_squares(std::size_t i, View x, double factor, std::span<double> out) override;

 protected:
  /// Under the log loss, that stands for the weighted square, and a step aims at its zero.
  std::optional<Squares> find_residual(std::size_t i, View x) override;

  const NetworkShard& own_;
  const NetworkData& data_;

 private:
  /// Only what the exact methods need.
  [[nodiscard]] Measurement exact_pass(View x, MutableView gradient) const;
  Measurement measure(View x, bool thorough, const Scorer::ResidualAction& on_training_row);
  [[nodiscard]] std::vector<double> input(std::size_t row) const;

  std::optional<Scorer::Squares> first_squares_;
};

}  // namespace psgd
