#include "projection/gram.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "projection/gram.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "numerics/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

/// The sum over all pixels of the product of two rays' shares in them.
template <class Real>
double overlap(const Ray& a, const Ray& b, std::size_t size) {
  const hn::ScalableTag<Real> d;
  const auto all = [&](double value) HWY_ATTR { return hn::Set(d, static_cast<Real>(value)); };
  const auto one = all(1);
  const double middle = static_cast<double>(size - 1) / 2;
  auto sum = hn::Zero(d);
  auto across = hn::Sub(hn::Iota(d, 0), all(middle));
  for (std::size_t line = 0; line < size; line += hn::Lanes(d)) {
    const auto own = hn::MulAdd(all(a.slope), across, all(a.position));
    const auto other = hn::MulAdd(all(b.slope), across, all(b.position));
    const auto left = hn::Floor(own);
    const auto product = [&](auto pixel, auto share) HWY_ATTR {
      const auto theirs = hn::Max(hn::Sub(one, hn::Abs(hn::Sub(pixel, other))), hn::Zero(d));
      return hn::IfThenElseZero(hn::Lt(hn::Abs(hn::Sub(pixel, all(middle))), all(middle + 0.5)),
                                hn::Mul(share, theirs));
    };
    const auto share = hn::Sub(own, left);
    const auto both =
        hn::Add(product(left, hn::Sub(one, share)), product(hn::Add(left, one), share));
    sum = hn::Add(sum, hn::IfThenElseZero(hn::Lt(across, all(middle + 0.5)), both));
    across = hn::Add(across, all(static_cast<double>(hn::Lanes(d))));
  }
  return lane_sum(d, sum);
}

void run_overlaps(const Beam& beam, std::size_t size, Precision precision, std::size_t bands,
                  std::span<double> out) {
  const std::size_t count = beam.rays.size();
  const auto ray_of = [&](std::size_t k) {
    return beam.rays[beam.is_reversed ? count - 1 - k : k];
  };
  for (std::size_t k = 0; k < count; ++k) {
    for (std::size_t j = 0; j < std::min(bands, count - k); ++j) {
      const Ray a = ray_of(k);
      const Ray b = ray_of(k + j);
      out[k * bands + j] =
          a.length * b.length *
          (precision == Precision::f32 ? overlap<float> : overlap<double>)(a, b, size);
    }
  }
}

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace psgd {

HWY_EXPORT(run_overlaps);

Gram::Gram(const Beam& beam, std::size_t size, Precision precision)
    : bands_(static_cast<std::size_t>(std::ceil(2 / beam.least_spacing - 1e-9))),
      overlaps_(beam.rays.size() * bands_) {
  HWY_DYNAMIC_DISPATCH(run_overlaps)(beam, size, precision, bands_, overlaps_);
}

double Gram::square(std::span<const double> w) const {
  double sum = 0;
  for (std::size_t k = 0; k < w.size(); ++k) {
    double row = overlaps_[k * bands_] * w[k];
    for (std::size_t j = 1; j < std::min(bands_, w.size() - k); ++j)
      row += 2 * overlaps_[k * bands_ + j] * w[k + j];
    sum += row * w[k];
  }
  return std::max(0.0, sum);
}

}  // namespace psgd
#endif
