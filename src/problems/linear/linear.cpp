#include "linear/linear.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {
namespace {

template <class Real>
double sparse_dot(std::span<const Real> values, const std::uint32_t* columns, const Real* x) {
  // Vector gathers are no faster than these loads; two sums hide the latency of the additions.
  double even = 0;
  double odd = 0;
  std::size_t k = 0;
  for (; k + 1 < values.size(); k += 2) {
    even += static_cast<double>(values[k]) * x[columns[k]];
    odd += static_cast<double>(values[k + 1]) * x[columns[k + 1]];
  }
  if (k < values.size()) even += static_cast<double>(values[k]) * x[columns[k]];
  return even + odd;
}

template <class Real>
double sparse_add(double scale, std::span<const Real> values, const std::uint32_t* columns, Real* x,
                  Bounds bounds) {
  if (!bounds.any()) {
    for (std::size_t k = 0; k < values.size(); ++k)
      x[columns[k]] += static_cast<Real>(scale * values[k]);
    return 0;
  }
  double clipped = 0;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const double moved = x[columns[k]] + scale * values[k];
    const double kept = std::clamp(moved, bounds.lower, bounds.upper);
    clipped += (moved - kept) * (moved - kept);
    x[columns[k]] = static_cast<Real>(kept);
  }
  return clipped;
}

class LinearEvaluator final : public Evaluator {
 public:
  explicit LinearEvaluator(const LinearShard& own)
      : Evaluator(own), rows_(own.rows), terms_(own.terms), block_(own.block) {}

  bool forward(std::size_t i, View x, std::span<double> out) override {
    for (std::size_t k = 0; k < out.size(); ++k) out[k] = row_dot(i * block_ + k, x);
    return true;
  }
  bool add_adjoint(std::size_t i, View /*x*/, std::span<const double> w, MutableView out) override {
    for (std::size_t k = 0; k < w.size(); ++k) add_row(w[k], i * block_ + k, out, {});
    return true;
  }

  std::vector<double> squared_norms(View /*x*/) override {
    std::vector<double> norms(shard.size());
    for (std::size_t row = 0; row < terms_.size(); ++row)
      norms[row / block_] += terms_[row].squared_norm;
    return norms;
  }

  void take_steps(Stepper& stepper, std::span<const std::size_t> equations, MutableView x,
                  Bounds bounds) override {
    if (block_ > 1) return Evaluator::take_steps(stepper, equations, x, bounds);
    constexpr std::size_t ahead = 8;
    for (std::size_t k = 0; k < equations.size(); ++k) {
      if (k + 2 * ahead < equations.size()) {
        rows_.prefetch_extent(equations[k + 2 * ahead]);
        __builtin_prefetch(&terms_[equations[k + ahead]]);
        rows_.prefetch_row(equations[k + ahead]);
      }
      const std::size_t i = equations[k];
      const double r = row_dot(i, x) - terms_[i].rhs;
      const double s = stepper.length(i, r * r, r * r * terms_[i].squared_norm);
      if (s != 0) stepper.tally.gain += add_row(-s * r, i, x, bounds);
    }
  }

  Measurement sweep(View x, MutableView gradient) override {
    Measurement total;
    for (std::size_t row = 0; row < terms_.size(); ++row) {
      const double r = row_dot(row, x) - terms_[row].rhs;
      if (!std::isfinite(r)) throw NotFinite{row / block_};
      total.residual_square += r * r;
      if (gradient.size != 0) add_row(r, row, gradient, {});
    }
    total.weighted_square = total.residual_square;
    return total;
  }

 private:
  [[nodiscard]] double row_dot(std::size_t row, View x) const {
    if (!rows_.is_sparse()) return dot(rows_.values(row), x);
    return x.visit([&]<class Real>(std::span<const Real> values) {
      return sparse_dot(rows_.values(row).as<Real>(), rows_.indices() + rows_.extent(row).begin,
                        values.data());
    });
  }

  double add_row(double scale, std::size_t row, MutableView x, Bounds bounds) const {
    if (!rows_.is_sparse()) return add_scaled_clipped(scale, rows_.values(row), x, bounds);
    return x.visit([&]<class Real>(std::span<Real> values) {
      return sparse_add(scale, rows_.values(row).as<Real>(),
                        rows_.indices() + rows_.extent(row).begin, values.data(), bounds);
    });
  }

  const RowMatrix& rows_;
  const GrowingArray<LinearShard::Terms>& terms_;
  std::size_t block_;
};

}  // namespace

LinearShard::LinearShard(Description own, RowMatrix own_rows, const std::vector<double>& rhs,
                         std::size_t own_block, Share share)
    : Shard(std::move(own)), rows(std::move(own_rows)), block(own_block), share_(share) {
  for (std::size_t row = 0; row < rhs.size(); ++row)
    terms.push_back({rhs[row], squared_norm(rows.values(row))});
}

void LinearShard::data(std::size_t i, std::span<double> out) const {
  for (std::size_t k = 0; k < out.size(); ++k) out[k] = terms[i * block + k].rhs;
}

void LinearShard::touched(std::span<const std::size_t> equations,
                          std::vector<Range>& ranges) const {
  const std::size_t blocks = ceil_div(description.unknowns, description.block_size);
  const std::size_t entries =
      equations.size() * ceil_div(rows.entries(), std::max<std::size_t>(1, size()));
  if (!rows.is_sparse() || entries >= blocks) return Shard::touched(equations, ranges);
  for (const std::size_t i : equations) {
    for (std::size_t k = 0; k < values_in(i); ++k) {
      rows.for_each_in(i * block + k, [&](std::size_t column, double /*value*/) {
        ranges.push_back({column, column + 1});
      });
    }
  }
}

std::unique_ptr<Evaluator> LinearShard::evaluator() const {
  return std::make_unique<LinearEvaluator>(*this);
}

}  // namespace psgd
