#include "numerics/kernels.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "numerics/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "numerics/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

template <bool distance, class D, class Real>
HWY_INLINE hn::Vec<D> add_term(D d, const Real* a, const Real* b, hn::Vec<D> sum) {
  const auto left = load_as_double(d, a);
  const auto right = load_as_double(d, b);
  if constexpr (distance) return hn::MulAdd(hn::Sub(left, right), hn::Sub(left, right), sum);
  return hn::MulAdd(left, right, sum);
}

template <bool distance, class Real>
double sum_terms(const Real* a, const Real* b, std::size_t size) {
  const hn::ScalableTag<double> d;
  const std::size_t lanes = hn::Lanes(d);
  auto sum0 = hn::Zero(d), sum1 = sum0, sum2 = sum0, sum3 = sum0;
  std::size_t k = 0;
  for (; k + 4 * lanes <= size; k += 4 * lanes) {
    sum0 = add_term<distance>(d, a + k, b + k, sum0);
    sum1 = add_term<distance>(d, a + k + lanes, b + k + lanes, sum1);
    sum2 = add_term<distance>(d, a + k + 2 * lanes, b + k + 2 * lanes, sum2);
    sum3 = add_term<distance>(d, a + k + 3 * lanes, b + k + 3 * lanes, sum3);
  }
  for (; k + lanes <= size; k += lanes) sum0 = add_term<distance>(d, a + k, b + k, sum0);
  const hn::CappedTag<double, 1> one;
  auto tail = hn::Zero(one);
  for (; k < size; ++k) tail = add_term<distance>(one, a + k, b + k, tail);
  return lane_sum(d, hn::Add(hn::Add(sum0, sum1), hn::Add(sum2, sum3))) + hn::GetLane(tail);
}

double sum_pairs(View a, View b, bool distance) {
  if (a.precision == Precision::f32) {
    const auto sum = distance ? sum_terms<true, float> : sum_terms<false, float>;
    return sum(a.as<float>().data(), b.as<float>().data(), a.size);
  }
  const auto sum = distance ? sum_terms<true, double> : sum_terms<false, double>;
  return sum(a.as<double>().data(), b.as<double>().data(), a.size);
}

template <class Real>
void combine_as(Real weight, const Real* a, const Real* b, const Real* base, Real* out,
                std::size_t size) {
  for_each_vector<Real>(size, [&](auto d, std::size_t k) HWY_ATTR {
    auto term = hn::LoadU(d, a + k);
    if (b != nullptr) term = hn::Sub(term, hn::LoadU(d, b + k));
    const auto start = base != nullptr ? hn::LoadU(d, base + k) : hn::Zero(d);
    hn::StoreU(hn::MulAdd(hn::Set(d, weight), term, start), d, out + k);
  });
}

/// out = base + weight (a - b), where an empty view stands for zeros.
void combine(double weight, View a, View b, View base, MutableView out) {
  out.visit([&]<class Real>(std::span<Real> result) {
    combine_as(static_cast<Real>(weight), a.as<Real>().data(), b.as<Real>().data(),
               base.as<Real>().data(), result.data(), result.size());
  });
}

template <class Real>
void product_as(const Real* factors, Real* values, std::size_t size) {
  for_each_vector<Real>(size, [&](auto d, std::size_t k) HWY_ATTR {
    hn::StoreU(hn::Mul(hn::LoadU(d, factors + k), hn::LoadU(d, values + k)), d, values + k);
  });
}

void product(View factors, MutableView values) {
  values.visit([&]<class Real>(std::span<Real> own) {
    product_as(factors.as<Real>().data(), own.data(), own.size());
  });
}

template <class Real>
double add_clipped_as(Real factor, const Real* x, Real* y, std::size_t size, Real lower,
                      Real upper) {
  const hn::ScalableTag<Real> full;
  auto clipped = hn::Zero(full);
  double tail = 0;
  for_each_vector<Real>(size, [&](auto d, std::size_t k) HWY_ATTR {
    const auto moved = hn::MulAdd(hn::Set(d, factor), hn::LoadU(d, x + k), hn::LoadU(d, y + k));
    const auto kept = hn::Min(hn::Max(moved, hn::Set(d, lower)), hn::Set(d, upper));
    const auto lost = hn::Sub(moved, kept);
    hn::StoreU(kept, d, y + k);
    if constexpr (std::is_same_v<decltype(d), hn::ScalableTag<Real>>) {
      clipped = hn::MulAdd(lost, lost, clipped);
    } else {
      tail += lane_sum(d, hn::Mul(lost, lost));
    }
  });
  return lane_sum(full, clipped) + tail;
}

double add_clipped(double factor, View x, MutableView y, Bounds bounds) {
  return y.visit([&]<class Real>(std::span<Real> values) {
    return add_clipped_as(static_cast<Real>(factor), x.as<Real>().data(), values.data(),
                          values.size(), static_cast<Real>(bounds.lower),
                          static_cast<Real>(bounds.upper));
  });
}

template <class Real>
void stencil_as(std::span<const Tap> taps, const Real* in, Real* out, std::size_t size) {
  const hn::ScalableTag<Real> full;
  const std::size_t lanes = hn::Lanes(full);
  std::size_t k = 0;
  for (; k + 4 * lanes <= size; k += 4 * lanes) {
    auto sum0 = hn::Zero(full), sum1 = sum0, sum2 = sum0, sum3 = sum0;
    for (const Tap& tap : taps) {
      const auto weight = hn::Set(full, static_cast<Real>(tap.weight));
      const Real* from = in + k + tap.offset;
      sum0 = hn::MulAdd(weight, hn::LoadU(full, from), sum0);
      sum1 = hn::MulAdd(weight, hn::LoadU(full, from + lanes), sum1);
      sum2 = hn::MulAdd(weight, hn::LoadU(full, from + 2 * lanes), sum2);
      sum3 = hn::MulAdd(weight, hn::LoadU(full, from + 3 * lanes), sum3);
    }
    hn::StoreU(sum0, full, out + k);
    hn::StoreU(sum1, full, out + k + lanes);
    hn::StoreU(sum2, full, out + k + 2 * lanes);
    hn::StoreU(sum3, full, out + k + 3 * lanes);
  }
  for_each_vector<Real>(size - k, [&](auto d, std::size_t rest) HWY_ATTR {
    auto sum = hn::Zero(d);
    for (const Tap& tap : taps)
      sum = hn::MulAdd(hn::Set(d, static_cast<Real>(tap.weight)),
                       hn::LoadU(d, in + k + rest + tap.offset), sum);
    hn::StoreU(sum, d, out + k + rest);
  });
}

void stencil(std::span<const Tap> taps, View in, MutableView out) {
  out.visit([&]<class Real>(std::span<Real> values) {
    stencil_as(taps, in.as<Real>().data(), values.data(), values.size());
  });
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace psgd {

HWY_EXPORT(sum_pairs);
HWY_EXPORT(combine);
HWY_EXPORT(product);
HWY_EXPORT(add_clipped);
HWY_EXPORT(stencil);
HWY_EXPORT(target_name);

double dot(View a, View b) { return HWY_DYNAMIC_DISPATCH(sum_pairs)(a, b, false); }

double squared_distance(View a, View b) { return HWY_DYNAMIC_DISPATCH(sum_pairs)(a, b, true); }

void add_scaled(double scale, View x, MutableView y) {
  HWY_DYNAMIC_DISPATCH(combine)(scale, x, {}, y, y);
}

double add_scaled_clipped(double scale, View x, MutableView y, Bounds bounds) {
  if (bounds.any()) return HWY_DYNAMIC_DISPATCH(add_clipped)(scale, x, y, bounds);
  add_scaled(scale, x, y);
  return 0;
}

void blend(double weight, View x, MutableView y) {
  HWY_DYNAMIC_DISPATCH(combine)(weight, x, y, y, y);
}

void add(View a, View b, MutableView out) { HWY_DYNAMIC_DISPATCH(combine)(1, a, {}, b, out); }

void subtract(View a, View b, MutableView out) { HWY_DYNAMIC_DISPATCH(combine)(1, a, b, {}, out); }

void multiply(View factors, MutableView values) { HWY_DYNAMIC_DISPATCH(product)(factors, values); }

void scale(MutableView values, double factor) {
  HWY_DYNAMIC_DISPATCH(combine)(factor, values, {}, {}, values);
}

void clip(MutableView values, Bounds bounds) {
  if (bounds.any()) add_scaled_clipped(0, values, values, bounds);
}

void apply_stencil(std::span<const Tap> taps, View in, MutableView out) {
  HWY_DYNAMIC_DISPATCH(stencil)(taps, in, out);
}

const char* instruction_set_name() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace psgd
#endif
