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

template <class D, class Real>
HWY_INLINE hn::Vec<D> load_as_double(D d, const Real* values) {
  if constexpr (std::is_same_v<Real, double>) {
    return hn::LoadU(d, values);
  } else {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, D>(), values));
  }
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

template <class Real>
HWY_INLINE std::array<Real*, 4> four_rows(Real* first, std::size_t stride) {
  return {first, first + stride, first + 2 * stride, first + 3 * stride};
}

/// 4 × 4 values, held in registers where those fit them.
template <class Real>
class Block {
 public:
  template <class Rows>
  HWY_INLINE explicit Block(const Rows& from) {
    for (std::size_t row = 0; row < 4; ++row) std::copy_n(from[row], 4, rows_[row].data());
  }
  HWY_INLINE void store_transposed(const std::array<Real*, 4>& to, bool adds = false) const {
    for (std::size_t k = 0; k < 16; ++k)
      to[k / 4][k % 4] = rows_[k % 4][k / 4] + (adds ? to[k / 4][k % 4] : 0);
  }

 private:
  std::array<std::array<Real, 4>, 4> rows_{};
};

#if HWY_TARGET != HWY_SCALAR
template <>
class Block<float> {
  using D = hn::Full128<float>;

 public:
  template <class Rows>
  HWY_INLINE explicit Block(const Rows& from)
      : rows_{hn::LoadU(D(), from[0]), hn::LoadU(D(), from[1]), hn::LoadU(D(), from[2]),
              hn::LoadU(D(), from[3])} {}
  HWY_INLINE void store_transposed(const std::array<float*, 4>& to, bool adds = false) const {
    auto rows = rows_;
    for (int round = 0; round < 2; ++round) {
      rows = {
          hn::InterleaveLower(D(), rows[0], rows[2]), hn::InterleaveUpper(D(), rows[0], rows[2]),
          hn::InterleaveLower(D(), rows[1], rows[3]), hn::InterleaveUpper(D(), rows[1], rows[3])};
    }
    for (std::size_t row = 0; row < 4; ++row)
      hn::StoreU(adds ? hn::Add(rows[row], hn::LoadU(D(), to[row])) : rows[row], D(), to[row]);
  }

 private:
  std::array<hn::Vec<D>, 4> rows_;
};
#endif

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
