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

/// The rows in one precision and one storage, so that a loop over them decides neither again.
template <class Real>
struct SparseRows {
  explicit SparseRows(const RowMatrix& rows)
      : values(rows.values().as<Real>().data()), columns(rows.indices()), starts(rows.starts()) {}

  [[nodiscard]] double dot(std::size_t row, const Real* x) const {
    return sparse_dot(values_of(row), columns + starts[row], x);
  }
  double add(double scale, std::size_t row, Real* x, Bounds bounds) const {
    return sparse_add(scale, values_of(row), columns + starts[row], x, bounds);
  }
  [[nodiscard]] std::span<const Real> values_of(std::size_t row) const {
    return {values + starts[row], values + starts[row + 1]};
  }

  const Real* values;
  const std::uint32_t* columns;
  const std::size_t* starts;
};

template <class Real>
struct DenseRows {
  explicit DenseRows(const RowMatrix& rows)
      : values(rows.values().as<Real>().data()), width(rows.columns) {}

  [[nodiscard]] double dot(std::size_t row, const Real* x) const {
    return psgd::dot(view_of(values_of(row)), view_of(std::span(x, width)));
  }
  double add(double scale, std::size_t row, Real* x, Bounds bounds) const {
    return add_scaled_clipped(scale, view_of(values_of(row)), view_of(std::span(x, width)), bounds);
  }
  [[nodiscard]] std::span<const Real> values_of(std::size_t row) const {
    return {values + row * width, width};
  }

  const Real* values;
  std::size_t width;
};

bool is_zero(View x) {
  return x.visit([](auto values) {
    return std::ranges::all_of(values, [](auto value) { return value == 0; });
  });
}

class LinearEvaluator final : public Evaluator {
 public:
  explicit LinearEvaluator(const LinearShard& own)
      : Evaluator(own), rows_(own.rows), terms_(own.terms), block_(own.block) {}

  bool forward(std::size_t i, View x, std::span<double> out) override {
    with_rows(x, [&](const auto& rows, const auto* point) {
      for (std::size_t k = 0; k < out.size(); ++k) out[k] = rows.dot(i * block_ + k, point);
    });
    return true;
  }
  bool add_adjoint(std::size_t i, View /*x*/, std::span<const double> w, MutableView out) override {
    with_rows(out, [&](const auto& rows, auto* sums) {
      for (std::size_t k = 0; k < w.size(); ++k) rows.add(w[k], i * block_ + k, sums, {});
    });
    return true;
  }

  bool derivative_rows(std::size_t i, View /*x*/, const RowStore& row) override {
    for (std::size_t k = 0; k < shard.values_in(i); ++k) {
      rows_.for_each_in(i * block_ + k,
                        [out = row(k)](std::size_t column, double value) { out[column] = value; });
    }
    return true;
  }

  void add_column_squares(std::size_t i, View /*x*/, double factor,
                          std::span<double> out) override {
    for (std::size_t row = i * block_; row < std::min(terms_.size(), (i + 1) * block_); ++row) {
      rows_.for_each_in(
          row, [&](std::size_t column, double value) { out[column] += factor * value * value; });
    }
  }

  double add_normal_product(View v, MutableView out) override {
    return add_gradient(v, false, out);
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
    with_rows(x, [&, terms = terms_.data()](const auto rows, auto* point) {
      for (std::size_t k = 0; k < equations.size(); ++k) {
        if (k + 2 * ahead < equations.size()) {
          rows_.prefetch_extent(equations[k + 2 * ahead]);
          __builtin_prefetch(&terms[equations[k + ahead]]);
          rows_.prefetch_row(equations[k + ahead]);
        }
        const std::size_t i = equations[k];
        const double r = rows.dot(i, point) - terms[i].rhs;
        const double s = stepper.length(i, r * r, r * r * terms[i].squared_norm);
        if (s != 0) stepper.tally.gain += rows.add(-s * r, i, point, bounds);
      }
    });
  }

  Measurement sweep(View x, MutableView gradient) override {
    double square = 0;
    if (gradient.size == 0 && is_zero(x)) {  // the usual start, which needs no pass over the matrix
      for (std::size_t row = 0; row < terms_.size(); ++row)
        square += terms_[row].rhs * terms_[row].rhs;
    } else {
      square = add_gradient(x, true, gradient);
    }
    return {.residual_square = square, .weighted_square = square};
  }

 private:
  /// out += Aᵀ r unless it is empty, for r = A x less the data if `with_data`. Returns ‖r‖².
  double add_gradient(View x, bool with_data, MutableView out) {
    if (out.size != 0 && is_worth_pairing()) return add_gradient_by_pairs(x, with_data, out);
    double square = 0;
    with_rows(x, [&]<class Real>(const auto rows, const Real* point) {
      Real* sums = out.as<Real>().data();
      for (std::size_t row = 0; row < terms_.size(); ++row) {
        const double r = rows.dot(row, point) - (with_data ? terms_[row].rhs : 0);
        if (with_data && !std::isfinite(r)) throw NotFinite{row / block_};
        square += r * r;
        if (out.size != 0) rows.add(r, row, sums, {});
      }
    });
    return square;
  }

  [[nodiscard]] bool is_worth_pairing() const {
    return rows_.is_sparse() && rows_.precision() == Precision::f64 &&
           rows_.entries() >= 16 * rows_.columns;
  }

  /// The same with each x_j beside its sum, so an entry of A costs one fetch at a random place, and
  /// that is asked for early.
  double add_gradient_by_pairs(View x, bool with_data, MutableView out) {
    const std::span sums = out.as<double>();
    pairs_.resize(x.size);
    for (std::size_t j = 0; j < x.size; ++j) pairs_[j] = {x.as<double>()[j], sums[j]};
    Pair* pairs = pairs_.data();
    const SparseRows<double> rows(rows_);
    const std::size_t entries = rows_.entries();
    double square = 0;
    for (std::size_t row = 0; row < terms_.size(); ++row) {
      const std::size_t begin = rows.starts[row];
      const std::size_t end = rows.starts[row + 1];
      const std::uint32_t* ahead = rows.columns + (end + 32 <= entries ? 32 : 0);
      if (begin + 256 < entries) {
        __builtin_prefetch(rows.values + begin + 160, 0, 0);
        __builtin_prefetch(rows.values + begin + 168, 0, 0);
        __builtin_prefetch(rows.columns + begin + 256, 0, 0);
      }
      double r = with_data ? -terms_[row].rhs : 0;
      for (std::size_t k = begin; k < end; ++k) {
        __builtin_prefetch(pairs + ahead[k]);
        r += rows.values[k] * pairs[rows.columns[k]].x;
      }
      if (!std::isfinite(r)) throw NotFinite{row / block_};
      square += r * r;
      for (std::size_t k = begin; k < end; ++k) pairs[rows.columns[k]].sum += r * rows.values[k];
    }
    for (std::size_t j = 0; j < x.size; ++j) sums[j] = pairs[j].sum;
    return square;
  }

  /// Calls `action(rows, pointer to the values)`.
  template <class AnyView, class Action>
  void with_rows(AnyView values, Action&& action) const {
    values.visit([&]<class Element>(std::span<Element> own) {
      using Real = std::remove_const_t<Element>;
      rows_.is_sparse() ? action(SparseRows<Real>(rows_), own.data())
                        : action(DenseRows<Real>(rows_), own.data());
    });
  }

  const RowMatrix& rows_;
  const GrowingArray<LinearShard::Terms>& terms_;
  std::size_t block_;

  struct Pair {
    double x;
    double sum;
  };
  std::vector<Pair> pairs_;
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
