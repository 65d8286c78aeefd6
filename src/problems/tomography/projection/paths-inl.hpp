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

/// Where one ray crosses the lines of a band: between `pixel(line)` and the next along the line.
template <class Real>
struct Crossings {
  Real* first_line;
  std::size_t across;  ///< the distances to the next line, and along one
  std::size_t along;
  std::size_t lines;
  Real from_middle;  ///< of the first line
  HWY_ALIGN std::array<hwy::MakeSigned<Real>, band> places;
  HWY_ALIGN std::array<Real, band> shares;  ///< of the next

  [[nodiscard]] HWY_INLINE Real* pixel(std::size_t line) const {
    return first_line + line * across + places[line] * static_cast<std::ptrdiff_t>(along);
  }

  /// Returns false if it misses the image here.
  HWY_INLINE bool follow(const Ray& ray, Real size) {
    const auto slope = static_cast<Real>(ray.slope);
    const auto start = static_cast<Real>(ray.position + ray.slope * from_middle);
    const Real end = start + slope * static_cast<Real>(lines - 1);
    if (std::max(start, end) <= -1 || std::min(start, end) >= size) return false;
    const hn::CappedTag<Real, band> d;
    const hn::RebindToSigned<decltype(d)> di;
    for (std::size_t k = 0; k < band; k += hn::Lanes(d)) {
      const auto free =
          hn::MulAdd(hn::Iota(d, static_cast<Real>(k)), hn::Set(d, slope), hn::Set(d, start));
      const auto place = hn::Min(hn::Max(free, hn::Set(d, Real{-1})), hn::Set(d, size));
      const auto whole = hn::Floor(place);
      hn::Store(hn::ConvertTo(di, whole), di, &places[k]);
      hn::Store(hn::Sub(place, whole), d, &shares[k]);
    }
    return true;
  }
};

/// Calls `cross(path, crossings)` for each band that each path crosses, and `after(lines)` when a
/// band is done. All views pass through a tile of `width` pixels while it is in the cache.
template <class Real, class Cross, class After>
HWY_INLINE void for_each_crossing(Columns& columns, const Paths& paths, bool by_columns,
                                  std::size_t width, const Cross& cross, const After& after) {
  const std::vector<std::vector<Path>>& views = paths[by_columns ? 1 : 0];
  const auto size = static_cast<Real>(columns.size);
  Crossings<Real> crossings{.across = by_columns ? columns.depth : columns.stride(),
                            .along = by_columns ? columns.stride() : columns.depth};
  std::vector<std::size_t> next(views.size());
  for (std::size_t first = 0; first < columns.size && !views.empty(); first += band) {
    crossings.first_line = columns.pixel<Real>(0, 0) + first * crossings.across;
    crossings.lines = std::min(band, columns.size - first);
    crossings.from_middle = static_cast<Real>(first) - (size - 1) / 2;
    std::ranges::fill(next, 0);
    for (std::size_t tile = 0; tile < columns.size; tile += width) {
      const double end = tile + width < columns.size ? static_cast<double>(tile + width) : HUGE_VAL;
      for (std::size_t view = 0; view < views.size(); ++view) {
        std::size_t k = next[view];
        for (const std::size_t count = views[view].size(); k < count; ++k) {
          const Path& path = views[view][k];
          if (path.ray.position + path.ray.slope * crossings.from_middle >= end) break;
          if (crossings.follow(path.ray, size)) cross(path, crossings);
        }
        next[view] = k;
      }
    }
    after(crossings);
  }
}

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
