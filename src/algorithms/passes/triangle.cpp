#include "passes/triangle.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "passes/triangle.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef PSGD_TRIANGLE_ONCE
#define PSGD_TRIANGLE_ONCE
namespace psgd {

/// So many rows of a hundred unknowns fit in the first cache.
constexpr std::size_t block_rows = 32;
/// Rows are padded to whole vectors of this many values, the most of any instruction set.
constexpr std::size_t padding = 8;

/// I − τ u uᵀ, where u is 1 in a row of the factor, and `weights` in the waiting `rows`.
struct Reflection {
  double tau = 0;
  std::size_t count = 0;
  std::array<double*, block_rows> rows;
  std::array<double, block_rows> weights;
};

}  // namespace psgd
#endif

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<double, padding> tag;

/// On `width` vectors from the column `first`.
template <std::size_t width>
HWY_INLINE void reflect_columns(const Reflection& own, double* top, std::size_t first) {
  const std::size_t lanes = hn::Lanes(tag);
  hn::Vec<decltype(tag)> sums[width];
  for (std::size_t v = 0; v < width; ++v) sums[v] = hn::Load(tag, top + first + v * lanes);
  for (std::size_t i = 0; i < own.count; ++i) {
    const auto weight = hn::Set(tag, own.weights[i]);
    const double* row = own.rows[i] + first;
    for (std::size_t v = 0; v < width; ++v)
      sums[v] = hn::MulAdd(weight, hn::Load(tag, row + v * lanes), sums[v]);
  }
  for (std::size_t v = 0; v < width; ++v) {
    double* place = top + first + v * lanes;
    sums[v] = hn::Mul(sums[v], hn::Set(tag, own.tau));
    hn::Store(hn::Sub(hn::Load(tag, place), sums[v]), tag, place);
  }
  for (std::size_t i = 0, count = own.count; i < count; ++i) {
    const auto weight = hn::Set(tag, own.weights[i]);
    double* row = own.rows[i] + first;
    for (std::size_t v = 0; v < width; ++v)
      hn::Store(hn::NegMulAdd(weight, sums[v], hn::Load(tag, row + v * lanes)), tag,
                row + v * lanes);
  }
}

void reflect(const Reflection& own, double* top, std::size_t from, std::size_t end) {
  const std::size_t lanes = hn::Lanes(tag);
  std::size_t first = from / lanes * lanes;
  for (; first + 8 * lanes <= end; first += 8 * lanes) reflect_columns<8>(own, top, first);
  for (; first + 4 * lanes <= end; first += 4 * lanes) reflect_columns<4>(own, top, first);
  for (; first + 2 * lanes <= end; first += 2 * lanes) reflect_columns<2>(own, top, first);
  for (; first < end; first += lanes) reflect_columns<1>(own, top, first);
}

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace psgd {

HWY_EXPORT(reflect);

Triangle::Triangle(std::size_t unknowns)
    : width_(unknowns + 1),
      stride_(ceil_div(width_, padding) * padding),
      factor_(Precision::f64, width_ * stride_),
      waiting_(Precision::f64, block_rows * stride_),
      column_squares_(width_) {}

std::span<double> Triangle::new_row() {
  if (waiting_count_ == block_rows) finish();
  is_empty_ = false;
  return waiting_.as<double>().subspan(waiting_count_++ * stride_, width_);
}

// It leaves the waiting rows zero.
void Triangle::finish() {
  const std::size_t count = std::exchange(waiting_count_, 0);
  double* rows = waiting_.as<double>().data();
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t k = 0; k < width_; ++k)
      column_squares_[k] += rows[i * stride_ + k] * rows[i * stride_ + k];
  }
  Reflection own;
  for (std::size_t k = 0; k < width_ && count > 0; ++k) {
    double square = 0;
    std::size_t found = 0;
    for (std::size_t i = 0; i < count; ++i) {
      if (rows[i * stride_ + k] == 0) continue;
      const double value = std::exchange(rows[i * stride_ + k], 0);
      own.rows[found] = rows + i * stride_;
      own.weights[found++] = value;
      square += value * value;
    }
    // What is far below the column's rounding error would only breed ever smaller rows.
    if (square <= 1e-34 * column_squares_[k] && std::isfinite(square)) continue;
    double* top = factor_.as<double>().data() + k * stride_;
    const double diagonal = top[k];
    const double reflected = -std::copysign(std::sqrt(diagonal * diagonal + square), diagonal);
    const double unit = 1 / (diagonal - reflected);
    own.count = found;
    own.tau = (reflected - diagonal) / reflected;
    for (std::size_t i = 0; i < found; ++i) own.weights[i] *= unit;
    top[k] = 0;
    HWY_DYNAMIC_DISPATCH(reflect)(own, top, k + 1, stride_);
    top[k] = reflected;
  }
}

Vector Triangle::packed() const {
  std::size_t size = 0;
  for (std::size_t k = 0; k < width_; ++k) size += row(k)[k] != 0 ? 1 + width_ - k : 0;
  Vector values = Vector::uninitialized(Precision::f64, size);
  double* next = values.as<double>().data();
  for (std::size_t k = 0; k < width_; ++k) {
    if (row(k)[k] == 0) continue;
    *next = static_cast<double>(k);
    next = std::ranges::copy(row(k).subspan(k), next + 1).out;
  }
  return values;
}

void Triangle::add_packed(View other) {
  const bool adopts = is_empty_;
  for (auto rest = other.as<double>(); !rest.empty();) {
    const auto k = static_cast<std::size_t>(rest.front());
    const auto values = rest.subspan(1, width_ - k);
    std::ranges::copy(values, (adopts ? &factor_.as<double>()[k * stride_] : new_row().data()) + k);
    for (std::size_t j = k; adopts && j < width_; ++j)
      column_squares_[j] += values[j - k] * values[j - k];
    rest = rest.subspan(1 + values.size());
    is_empty_ = false;
  }
  finish();
}

}  // namespace psgd
#endif
