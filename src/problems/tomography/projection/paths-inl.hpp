// How the kernels on interleaved slices walk through them. Included once for each instruction set.
#if defined(PSGD_PATHS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PSGD_PATHS_INL
#undef PSGD_PATHS_INL
#else
#define PSGD_PATHS_INL
#endif

#include "numerics/lanes-inl.hpp"
#include "projection/columns.hpp"
#include "projection/geometry.hpp"

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

/// So many lines are crossed in one go.
constexpr std::size_t band = 16;

/// Up to `band` rows or columns.
template <class Real>
struct Lines {
  Real* first;
  std::size_t count;
  Real from_middle;    ///< of the first
  std::size_t across;  ///< the distances to the next line and along one, in pixels
  std::size_t along;
};

/// Where one ray crosses them: between a pixel, counted from the first, and the next along its
/// line. Beyond the image, and beyond the last line, those are pixels of the border.
template <class Real>
struct Crossings {
  HWY_ALIGN std::array<hwy::MakeSigned<Real>, band> pixels;
  HWY_ALIGN std::array<Real, band> shares;  ///< of the next
  const Path* path;

  /// Returns false if it misses the image here.
  HWY_INLINE bool follow(const Path& own, const Lines<Real>& lines, Real size) {
    const auto slope = static_cast<Real>(own.ray.slope);
    const auto start = static_cast<Real>(own.ray.position + own.ray.slope * lines.from_middle);
    const Real end = start + slope * static_cast<Real>(lines.count - 1);
    if (std::max(start, end) <= -1 || std::min(start, end) >= size) return false;
    path = &own;
    const hn::CappedTag<Real, band> d;
    const hn::RebindToSigned<decltype(d)> di;

    for (std::size_t k = 0; k < band; k += hn::Lanes(d)) {
      const auto line = hn::Iota(d, static_cast<Real>(k));
      const auto is_line = hn::Lt(line, hn::Set(d, static_cast<Real>(lines.count)));
      const auto free = hn::MulAdd(line, hn::Set(d, slope), hn::Set(d, start));
      const auto place =
          hn::IfThenElse(is_line, hn::Min(hn::Max(free, hn::Set(d, Real{-1})), hn::Set(d, size)),
                         hn::Set(d, size));
      const auto whole = hn::Floor(place);
      const auto times = [&](auto count, std::size_t distance) HWY_ATTR {
        if constexpr (std::is_same_v<Real, double>) {
          return hn::ConvertTo(di, hn::Mul(count, hn::Set(d, static_cast<double>(distance))));
        } else {
          return hn::Mul(hn::ConvertTo(di, count),
                         hn::Set(di, static_cast<std::int32_t>(distance)));
        }
      };
      hn::Store(hn::Add(times(whole, lines.along),
                        times(hn::IfThenElseZero(is_line, line), lines.across)),
                di, &pixels[k]);
      hn::Store(hn::Sub(place, whole), d, &shares[k]);
    }
    return true;
  }
};

/// Calls `cross(lines, crossings)` for each band that each path crosses, and `after(lines)` when a
/// band is done. All views pass through a tile of `width` pixels while it is in the cache.
template <class Real, class Cross, class After>
HWY_INLINE void for_each_crossing(Columns& columns, const Paths& paths, bool by_columns,
                                  std::size_t width, const Cross& cross, const After& after) {
  const std::vector<std::vector<Path>>& views = paths[by_columns ? 1 : 0];
  const std::size_t side = columns.size;
  const auto size = static_cast<Real>(side);
  const std::size_t row = columns.stride() / columns.depth;
  std::vector<std::size_t> next(views.size());
  // Some rays are followed before any is used, or each would wait for its own addresses.
  std::array<Crossings<Real>, 16> ahead;
  for (std::size_t first = 0; first < side && !views.empty(); first += band) {
    const Lines<Real> lines{columns.pixel<Real>(by_columns ? 0 : first, by_columns ? first : 0),
                            std::min(band, side - first), static_cast<Real>(first) - (size - 1) / 2,
                            by_columns ? 1 : row, by_columns ? row : 1};
    std::ranges::fill(next, 0);
    for (std::size_t tile = 0; tile < side; tile += width) {
      const double end = tile + width < side ? static_cast<double>(tile + width) : HUGE_VAL;
      for (std::size_t view = 0; view < views.size(); ++view) {
        const Path* path = views[view].data() + next[view];
        const Path* const last = views[view].data() + views[view].size();
        for (std::size_t count = ahead.size(); count == ahead.size();) {
          for (count = 0; count < ahead.size() && path != last &&
                          path->ray.position + path->ray.slope * lines.from_middle < end;
               ++path)
            count += ahead[count].follow(*path, lines, size) ? 1 : 0;
          for (std::size_t k = 0; k < count; ++k) cross(lines, ahead[k]);
        }
        next[view] = path - views[view].data();
      }
    }
    after(lines);
  }
}

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
