// Included once for each instruction set.
#if defined(PSGD_LOOKUP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PSGD_LOOKUP_INL
#undef PSGD_LOOKUP_INL
#else
#define PSGD_LOOKUP_INL
#endif

#include "numerics/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

/// Whether indices so far apart, with `taps` values from each, count as near.
template <class Real>
HWY_INLINE bool are_near(double spacing, std::size_t taps) {
  const auto lanes = static_cast<double>(hn::Lanes(hn::ScalableTag<Real>()));
  return (lanes - 1) * spacing + static_cast<double>(taps) < 2 * lanes - 0.01;
}

/// Reads a table at rising indices, and at their successors. If they are `near` each other, two
/// loads and shuffles do it several times faster than a gather.
template <bool near, class Real>
class Lookup {
  using D = hn::ScalableTag<Real>;
  using Signed = hn::RebindToSigned<D>;
  using Integer = hn::TFromD<Signed>;

 public:
  /// `places` are whole numbers.
  HWY_INLINE Lookup(const Real* table, hn::Vec<D> places)
      : table_(table), index_(hn::ConvertTo(Signed(), places)) {
    if constexpr (near) {
      const Integer base = hn::GetLane(index_);
      index_ = hn::Sub(index_, hn::Set(Signed(), base));
      table_ += base;
    }
  }

  /// table[index + next]
  [[nodiscard]] HWY_INLINE hn::Vec<D> at(std::size_t next) const {
    const D d;
    if constexpr (!near) return hn::GatherIndex(d, table_ + next, index_);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    const auto index = hn::Add(index_, hn::Set(Signed(), static_cast<Integer>(next))).raw;
    const auto low = hn::LoadU(d, table_).raw;
    const auto high = hn::LoadU(d, table_ + hn::Lanes(d)).raw;
    if constexpr (std::is_same_v<Real, float>) {
      return hn::Vec<D>{_mm512_permutex2var_ps(low, index, high)};
    } else {
      return hn::Vec<D>{_mm512_permutex2var_pd(low, index, high)};
    }
#else
    const auto last_lane = hn::Set(Signed(), static_cast<Integer>(hn::Lanes(d) - 1));
    const auto lanes = hn::IndicesFromVec(d, hn::And(index_, last_lane));
    return hn::IfThenElse(hn::RebindMask(d, hn::Gt(index_, last_lane)),
                          hn::TableLookupLanes(hn::LoadU(d, table_ + next + hn::Lanes(d)), lanes),
                          hn::TableLookupLanes(hn::LoadU(d, table_ + next), lanes));
#endif
  }

 private:
  const Real* table_;
  hn::Vec<Signed> index_;
};

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
