#include "network/network.hpp"

#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {
namespace {

void to_users_units(const Affine& units, View scaled, std::span<double> out) {
  copy(scaled, view_of(out));
  for (std::size_t k = 0; k < out.size(); ++k) out[k] = out[k] / units.factor[k] + units.centre[k];
}

void pass_over(std::size_t /*row*/, const std::vector<double>& /*residual*/) {}

class NetworkEvaluator final : public Evaluator {
 public:
  explicit NetworkEvaluator(const NetworkShard& own)
      : Evaluator(own), own_(own), data_(own.network), units_(data_.scaling.targets) {}

  bool forward(std::size_t i, View x, std::span<double> out) override {
    to_users_units(units_, view_of(data_.layers.forward(x, input(own_.row(i)))), out);
    return true;
  }

  bool add_adjoint(std::size_t i, View x, std::span<const double> w, MutableView out) override {
    std::vector<double> scaled(w.size());
    for (std::size_t k = 0; k < w.size(); ++k) scaled[k] = w[k] / units_.factor[k];
    data_.layers.add_adjoint(x, input(own_.row(i)), scaled, out);
    return true;
  }

  void weigh(std::size_t /*i*/, std::span<double> r) override {
    for (std::size_t k = 0; k < r.size(); ++k) r[k] *= units_.factor[k] * units_.factor[k];
  }

  void take_steps(Stepper& stepper, std::span<const std::size_t> equations, MutableView x,
                  Bounds bounds) override {
    if (bounds.any()) return Evaluator::take_steps(stepper, equations, x, bounds);
    fused_steps(data_, stepper, equations, x);
  }

  Measurement sweep(View x, MutableView gradient) override {
    return measure(x, true, [&](std::size_t row, const std::vector<double>& residual) {
      if (gradient.size != 0) data_.layers.add_adjoint(x, input(row), residual, gradient);
    });
  }
  Measurement survey(View x) override { return measure(x, false, pass_over); }

 private:
  Measurement measure(View x, bool thorough, const Scorer::ResidualAction& on_training_row) {
    if (!first_squares_) {
      first_squares_.emplace();
      // A resumed run begins elsewhere.
      if (const Vector start = own_.start(); squared_distance(x, start) != 0)
        own_.scorer->measure(start, false, *first_squares_, pass_over);
    }
    Measurement total = own_.scorer->measure(x, thorough, *first_squares_, on_training_row);
    if (!std::isfinite(total.residual_square)) Evaluator::sweep(x, {});  // it names the equation
    return total;
  }

  [[nodiscard]] std::vector<double> input(std::size_t row) const {
    std::vector<double> z(data_.layers.widths[0]);
    if (!data_.scaling.shift.empty()) add_scaled(-1, view_of(data_.scaling.shift), view_of(z));
    data_.samples.inputs.rows.for_each_in(row, [&](std::size_t j, double value) { z[j] += value; });
    return z;
  }

  const NetworkShard& own_;
  const NetworkData& data_;
  const Affine& units_;
  std::optional<Scorer::Squares> first_squares_;
};

}  // namespace

void NetworkShard::data(std::size_t i, std::span<double> out) const {
  const Samples& samples = network.samples;
  if (samples.classes.empty())
    return to_users_units(network.scaling.targets, samples.targets.rows.values(row(i)), out);
  std::ranges::fill(out, 0);
  out[samples.labels[row(i)]] = 1;
}

std::unique_ptr<Evaluator> NetworkShard::evaluator() const {
  return std::make_unique<NetworkEvaluator>(*this);
}

}  // namespace psgd
