// Helpers for Highway kernels. Included once for each instruction set, hence the unusual guard.
#if defined(PSGD_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PSGD_LANES_INL
#undef PSGD_LANES_INL
#else
#define PSGD_LANES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>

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

/// 4 × 4 values whose rows are aligned, held in registers where those fit them.
template <class Real>
class Block {
 public:
  HWY_INLINE Block(const Real* from, std::size_t stride) {
    for (std::size_t row = 0; row < 4; ++row)
      std::copy_n(from + row * stride, 4, rows_[row].data());
  }
  HWY_INLINE void store_transposed(Real* to, std::size_t stride) const {
    for (std::size_t k = 0; k < 16; ++k) to[k / 4 * stride + k % 4] = rows_[k % 4][k / 4];
  }

 private:
  std::array<std::array<Real, 4>, 4> rows_{};
};

#if HWY_TARGET != HWY_SCALAR
template <>
class Block<float> {
  using D = hn::Full128<float>;

 public:
  HWY_INLINE Block(const float* from, std::size_t stride)
      : rows_{hn::Load(D(), from), hn::Load(D(), from + stride), hn::Load(D(), from + 2 * stride),
              hn::Load(D(), from + 3 * stride)} {}
  HWY_INLINE void store_transposed(float* to, std::size_t stride) const {
    auto rows = rows_;
    for (int round = 0; round < 2; ++round) {
      rows = {
          hn::InterleaveLower(D(), rows[0], rows[2]), hn::InterleaveUpper(D(), rows[0], rows[2]),
          hn::InterleaveLower(D(), rows[1], rows[3]), hn::InterleaveUpper(D(), rows[1], rows[3])};
    }
    for (std::size_t row = 0; row < 4; ++row) hn::Store(rows[row], D(), to + row * stride);
  }

 private:
  std::array<hn::Vec<D>, 4> rows_;
};
#endif

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
