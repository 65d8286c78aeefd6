#include "function/linearisation.hpp"
#include "function/probes.hpp"
#include "numerics/kernels.hpp"

namespace psgd {
namespace {

/// Whatever concerns all equations is one call of the model. A single equation gets a call of its
/// own only if the model is separable.
class FunctionEvaluator final : public Evaluator {
 public:
  explicit FunctionEvaluator(const FunctionShard& own)
      : Evaluator(own), own_(own), width_(own.width) {
    if (own.all) all_.emplace(own, *own.all, 0, own.size());
  }

  void expect_all(View x, bool is_rough) override {
    expected_ = x;
    expected_values_ = expected_matrix_ = {};
    if (all_) all_->is_rough = is_rough;
  }

  bool forward(std::size_t i, View x, std::span<double> out) override {
    const double* values = nullptr;
    if (is_expected(x)) {
      if (expected_values_.empty()) expected_values_ = checked_values(x);
      values = &expected_values_[i * width_];
    } else {
      values = own_.is_separable ? single(i).values(x).data() : &all_->values(x)[i * width_];
    }
    std::copy_n(values, width_, out.begin());
    return true;
  }

  bool add_adjoint(std::size_t i, View x, std::span<const double> w, MutableView out) override {
    own_.is_separable ? single(i).add_adjoint(x, 0, w, out)
                      : all_->add_adjoint(x, i * width_, w, out);
    return true;
  }

  void add_all_adjoints(View x, std::span<const double> w, MutableView out) override {
    if (all_) all_->add_adjoint(x, 0, w, out);
  }

  std::optional<std::size_t> forward_all(View x, const Take& take) override {
    expect_all(x, false);
    const auto failed = Evaluator::forward_all(x, take);
    expect_all({}, false);
    return failed;
  }

  Measurement sweep(View x, MutableView gradient) override {
    if (!all_) return {};
    residuals_.resize(own_.y.size());
    subtract(view_of(checked_values(x)), view_of(own_.y), view_of(residuals_));
    all_->require_finite(residuals_);
    if (gradient.size != 0) add_all_adjoints(x, residuals_, gradient);
    const double square = squared_norm(view_of(residuals_));
    return {.residual_square = square, .weighted_square = square};
  }

  std::size_t add_responses(std::span<const std::size_t> equations, View x, const Response& respond,
                            MutableView out) override {
    if (equations.empty()) return 0;
    const std::span values = all_->values(x);
    residuals_.assign(values.size(), 0);
    for (const std::size_t i : equations) {
      std::copy_n(&values[i * width_], width_, &residuals_[i * width_]);
      respond_in_place(respond, i, std::span(residuals_).subspan(i * width_, width_));
    }
    add_all_adjoints(x, residuals_, out);
    return 0;
  }

  double add_normal_product(View v, MutableView out) override {
    if (!all_) return 0;
    const std::span values = all_->values(v);
    add_all_adjoints(v, values, out);
    return squared_norm(view_of(values));
  }

  bool derivative_rows(std::size_t i, View x, const RowStore& row) override {
    if (!is_expected(x) || expected_matrix_.empty()) expected_matrix_ = all_->matrix(x);
    for (std::size_t k = 0; k < width_; ++k)
      std::copy_n(&expected_matrix_[(i * width_ + k) * x.size], x.size, row(k).begin());
    return true;
  }

  void add_all_column_squares(View x, std::span<const double> factors,
                              std::span<double> out) override {
    if (!all_) return;
    const auto factor = [&](std::size_t value) {
      return factors.empty() ? 1 : factors[value / width_];
    };
    if (own_.derivative != FunctionShard::Derivative::adjoint) {
      const double* entry = all_->matrix(x).data();
      for (std::size_t value = 0; value < own_.y.size(); ++value) {
        for (double& square : out) square += factor(value) * std::pow(*entry++, 2);
      }
      return;
    }
    // Random signs give each column's norm to within 13%, as one standard deviation.
    constexpr std::size_t probes = 32;
    residuals_.resize(own_.y.size());
    for (std::size_t probe = 0; probe < probes; ++probe) {
      const Random random(probe, Purpose::probe, shard.id(0));
      for (std::size_t value = 0; value < residuals_.size(); ++value)
        residuals_[value] =
            std::sqrt(factor(value) / probes) * (random.uniform(value) < 0.5 ? -1 : 1);
      std::vector<double> pulled(out.size());
      add_all_adjoints(x, residuals_, view_of(pulled));
      for (std::size_t k = 0; k < out.size(); ++k) out[k] += pulled[k] * pulled[k];
    }
  }

 private:
  [[nodiscard]] bool is_expected(View x) const { return x.bytes == expected_.bytes; }

  /// What ties a model's equations together may have been switched off at the start.
  std::span<const double> checked_values(View x) {
    const std::span values = all_->values(x);
    if (own_.is_separable &&
        keeps_value_apart(own_, own_.ids(), to_doubles(x), values, ++draws_) == false)
      throw solver_error("{} {}", own_.source.label(), Functions::not_separable);
    return values;
  }

  Linearisation& single(std::size_t i) {
    if (!single_rows_ || single_index_ != i) {
      const std::size_t id = shard.id(i);
      single_rows_ = own_.bind({&id, 1});
      single_index_ = i;
      one_.emplace(own_, *single_rows_, i, 1);
    }
    return *one_;
  }

  const FunctionShard& own_;
  const std::size_t width_;
  std::optional<Linearisation> all_;  ///< none without equations

  std::uint64_t draws_ = 0;
  View expected_;
  std::span<const double> expected_values_;
  std::span<const double> expected_matrix_;
  std::vector<double> residuals_;

  std::size_t single_index_ = 0;
  std::unique_ptr<FunctionRows> single_rows_;
  std::optional<Linearisation> one_;
};

}  // namespace

std::unique_ptr<Evaluator> FunctionShard::evaluator() const {
  return std::make_unique<FunctionEvaluator>(*this);
}

}  // namespace psgd
