#include "function/linearisation.hpp"

#include <cmath>

#include "numerics/array.hpp"
#include "numerics/kernels.hpp"
#include "problem/differences.hpp"

namespace psgd {

void Linearisation::move_to(View x) {
  point_.resize(x.size);
  copy(x, view_of(point_));
}

std::span<const double> Linearisation::values(View x) {
  move_to(x);
  if (values_.x != point_) {
    values_.x.clear();
    values_.numbers.resize(count_);
    precision_ = rows_.forward(point_, values_.numbers);
    values_.x = point_;
  }
  return values_.numbers;
}

void Linearisation::require_finite(std::span<const double> numbers, std::size_t each) const {
  if (std::isfinite(squared_norm(view_of(numbers)))) return;
  const auto bad =
      std::ranges::find_if(numbers, [](double value) { return !std::isfinite(value); });
  const auto place = static_cast<std::size_t>(bad == numbers.end() ? 0 : bad - numbers.begin());
  throw NotFinite{first_ + place / each / shard_.width};
}

const Linearisation::Known* Linearisation::known_matrix() {
  const auto serves = [&](const Known& known) {
    return known.x == point_ && known.is_rough == is_rough;
  };
  if (serves(matrices_[1])) std::swap(matrices_[0], matrices_[1]);
  return serves(matrices_[0]) ? matrices_.data() : nullptr;
}

std::span<const double> Linearisation::matrix(View x) {
  move_to(x);
  if (const Known* known = known_matrix()) return known->numbers;
  std::swap(matrices_[0], matrices_[1]);
  Known& made = matrices_[0];
  made.x.clear();
  if (made.numbers.empty())
    require_memory(24 * claimed_count({count_, x.size}),
                   "the derivative of " + shard_.source.label());
  made.numbers.resize(count_ * x.size);
  if (shard_.derivative == FunctionShard::Derivative::jacobian) {
    rows_.jacobian(point_, made.numbers);
  } else {
    differentiate(made.numbers);
  }
  require_finite(made.numbers, x.size);
  made.x = point_;
  made.is_rough = is_rough;
  return made.numbers;
}

void Linearisation::differentiate(std::span<double> matrix) {
  const std::size_t unknowns = point_.size();
  const auto put = [&](std::size_t k, std::span<const double> column) {
    if (column.empty()) throw NotFinite{first_};
    for (std::size_t row = 0; row < count_; ++row) matrix[row * unknowns + k] = column[row];
  };
  if (shard_.is_linear()) {
    std::vector<double> unit(unknowns);
    std::vector<double> column(count_);
    for (std::size_t k = 0; k < unknowns; unit[k++] = 0) {
      unit[k] = 1;
      rows_.forward(unit, column);
      put(k, column);
    }
    return;
  }
  const std::span centre = values(view_of(point_));
  require_finite(centre);
  const auto evaluate = [&](std::span<double> out) {
    rows_.forward(point_, out);
    return true;
  };
  Differences differences(shard_.description, point_, centre, evaluate, precision_);
  for (std::size_t k = 0; k < unknowns; ++k)
    put(k, is_rough ? differences.rough_column(k) : differences.column(k));
}

void Linearisation::add_adjoint(View x, std::size_t offset, std::span<const double> w,
                                MutableView out) {
  if (shard_.is_linear()) {
    point_.assign(out.size, 0);
  } else {
    move_to(x);
  }
  std::vector<double> sum(out.size);
  // What a method compares with its factor must come from the same matrix.
  if (shard_.derivative == FunctionShard::Derivative::adjoint &&
      (shard_.is_linear() || known_matrix() == nullptr)) {
    std::vector<double> padded(w.size() < count_ ? count_ : 0);
    if (!padded.empty()) std::ranges::copy(w, &padded[offset]);
    rows_.adjoint(point_, padded.empty() ? w : padded, sum);
  } else {
    const double* row = matrix(view_of(point_)).data() + offset * sum.size();
    for (const double factor : w) {
      for (double& entry : sum) entry += factor * *row++;
    }
  }
  if (!std::isfinite(squared_norm(view_of(sum)))) throw NotFinite{first_};
  add_scaled(1, converted(view_of(sum), out.precision), out);
}

}  // namespace psgd
