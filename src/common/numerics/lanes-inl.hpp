// Helpers for Highway kernels. Included once for each instruction set, hence the unusual guard.
#if defined(PSGD_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PSGD_LANES_INL
#undef PSGD_LANES_INL
#else
#define PSGD_LANES_INL
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class D>
HWY_INLINE hn::TFromD<D> lane_sum(D d, hn::Vec<D> lanes) {
  return hn::GetLane(hn::SumOfLanes(d, lanes));
}

/// Calls `body(tag, offset)` for whole vectors, then for ever smaller ones.
template <class Real, class Body>
HWY_INLINE void for_each_vector(std::size_t size, const Body& body) {
  const hn::ScalableTag<Real> d;
  std::size_t k = 0;
  for (; k + hn::Lanes(d) <= size; k += hn::Lanes(d)) body(d, k);
  const auto once = [&](auto smaller) HWY_ATTR {
    if (hn::Lanes(smaller) == hn::Lanes(d) || k + hn::Lanes(smaller) > size) return;
    body(smaller, k);
    k += hn::Lanes(smaller);
  };
  once(hn::CappedTag<Real, 8>());
  once(hn::CappedTag<Real, 4>());
  once(hn::CappedTag<Real, 2>());
  for (; k < size; ++k) body(hn::CappedTag<Real, 1>(), k);
}

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
