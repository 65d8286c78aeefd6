#include "network/linear_model.hpp"

namespace psgd {
namespace {

class LeastSquaresEvaluator final : public NetworkEvaluator {
 public:
  explicit LeastSquaresEvaluator(const NetworkShard& own)
      : NetworkEvaluator(own), outputs_(own.network.samples.outputs()) {}

  bool forward(std::size_t i, View x, std::span<double> out) override {
    std::ranges::fill(out, 0);
    for_each_input(i, [&](std::size_t first, double value) {
      for (std::size_t k = 0; k < outputs_; ++k) out[k] += value * x.as<double>()[first + k];
    });
    return true;
  }

  bool add_adjoint(std::size_t i, View /*x*/, std::span<const double> w, MutableView out) override {
    for_each_input(i, [&](std::size_t first, double value) {
      for (std::size_t k = 0; k < outputs_; ++k) out.as<double>()[first + k] += value * w[k];
    });
    return true;
  }

  bool derivative_rows(std::size_t i, View /*x*/, const RowStore& store) override {
    for (std::size_t k = 0; k < outputs_; ++k) {
      const std::span<double> row = store(k);
      for_each_input(i, [&](std::size_t first, double value) { row[first + k] += value; });
    }
    return true;
  }

  void add_column_squares(std::size_t i, View /*x*/, double factor,
                          std::span<double> out) override {
    for_each_input(i, [&](std::size_t first, double value) {
      for (std::size_t k = 0; k < outputs_; ++k) out[first + k] += factor * value * value;
    });
  }

 private:
  /// With the place of its first weight in x; the last is the 1 of the bias.
  template <class Action>
  void for_each_input(std::size_t i, Action&& action) const {
    const RowMatrix& rows = data_.samples.inputs.rows;
    rows.for_each_in(own_.row(i),
                     [&](std::size_t input, double value) { action(input * outputs_, value); });
    action(rows.columns * outputs_, 1.0);
  }

  std::size_t outputs_;
};

}  // namespace

std::unique_ptr<Evaluator> least_squares_evaluator(const NetworkShard& shard) {
  return std::make_unique<LeastSquaresEvaluator>(shard);
}

}  // namespace psgd
