#include "projection/smear.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "numerics/vector.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "projection/smear.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "numerics/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

/// So many views pass a row at once.
constexpr std::size_t together = 4;

/// How one view meets one row: at pixel k, the place center + (start + k rise) / depth(k).
struct Crossing {
  const float* values;
  float start;
  float rise;
  float depth;
  float depth_rise;
};

/// For parallel rays that are no closer than the pixels. One load then holds all that a vector of
/// pixels needs. `row` has room for a whole last vector.
HWY_INLINE void add_near(const std::array<Crossing, together>& views, float center,
                         std::span<float> row) {
  const hn::ScalableTag<float> d;
  const auto lanes = static_cast<float>(hn::Lanes(d));
  const auto last = hn::Set(d, lanes - 1e-4F);
  std::array<hn::Vec<decltype(d)>, together> spreads;
  std::array<float, together> firsts{};
  for (std::size_t j = 0; j < together; ++j) {
    const float lowest = std::min(0.0F, views[j].rise * (lanes - 1));
    spreads[j] = hn::MulAdd(hn::Iota(d, 0), hn::Set(d, views[j].rise), hn::Set(d, -lowest));
    firsts[j] = center + views[j].start + lowest;
  }
  float along = 0;
  for (std::size_t k = 0; k < row.size(); k += hn::Lanes(d), along += lanes) {
    auto sum = hn::LoadU(d, row.data() + k);
    for (std::size_t j = 0; j < together; ++j) {
      const float place = firsts[j] + along * views[j].rise;
      const float base = std::floor(place);
      const float* values = views[j].values + static_cast<std::ptrdiff_t>(base);
      const auto offset = hn::Min(hn::Add(spreads[j], hn::Set(d, place - base)), last);
      const auto whole = hn::ConvertTo(hn::RebindToSigned<decltype(d)>(), offset);
      const auto index = hn::IndicesFromVec(d, whole);
      const auto left = hn::TableLookupLanes(hn::LoadU(d, values), index);
      const auto right = hn::TableLookupLanes(hn::LoadU(d, values + 1), index);
      sum = hn::Add(
          sum, hn::MulAdd(hn::Sub(offset, hn::ConvertTo(d, whole)), hn::Sub(right, left), left));
    }
    hn::StoreU(sum, d, row.data() + k);
  }
}

inline void add_any(const Crossing& view, float center, float last, const RowShare& share,
                    std::span<float> row) {
  const auto slice = static_cast<float>(share.slice);
  const auto own_row = static_cast<float>(share.row);
  const float lowest = share.is_first ? 0 : -1;
  const float highest = share.is_last ? 0 : 1;
  for_each_vector<float>(row.size(), [&](auto d, std::size_t k) HWY_ATTR {
    const auto all = [&](float value) HWY_ATTR { return hn::Set(d, value); };
    const auto along = hn::Iota(d, static_cast<float>(k));
    const auto nearness = hn::Div(all(1), hn::MulAdd(along, all(view.depth_rise), all(view.depth)));
    const auto across = hn::MulAdd(along, all(view.rise), all(view.start));
    const auto place =
        hn::Min(hn::Max(hn::MulAdd(across, nearness, all(center)), all(0)), all(last));
    const auto whole = hn::ConvertTo(hn::RebindToSigned<decltype(d)>(), place);
    const auto left = hn::GatherIndex(d, view.values, whole);
    const auto right = hn::GatherIndex(d, view.values + 1, whole);
    const auto value =
        hn::MulAdd(hn::Sub(place, hn::ConvertTo(d, whole)), hn::Sub(right, left), left);
    const auto off =
        hn::Min(hn::Max(hn::MulSub(all(slice), nearness, all(own_row)), all(lowest)), all(highest));
    const auto weight = hn::Mul(hn::Mul(nearness, nearness), hn::Sub(all(1), hn::Abs(off)));
    hn::StoreU(hn::MulAdd(value, weight, hn::LoadU(d, row.data() + k)), d, row.data() + k);
  });
}

void run_smear(const FilteredViews& views, const Geometry& geometry, std::span<float> image,
               const RowShare& share) {
  const std::size_t size = geometry.size;
  const double middle = static_cast<double>(size - 1) / 2;
  const double radius = geometry.field_radius() / geometry.pixel;
  const double gain = 1 / geometry.ray_spacing();
  const double depth = geometry.is_fan() ? geometry.pixel / geometry.source_to_origin : 0;
  const auto center = static_cast<float>(views.center);
  std::vector<std::pair<double, double>> directions;
  for (const double angle : geometry.angles)
    directions.emplace_back(std::cos(angle), std::sin(angle));
  // The rows of a band stay in the first cache while all views pass.
  constexpr std::size_t band = 8;
  const std::size_t stride = size + FilteredViews::spare;
  std::vector<float> rows(band * stride);
  const auto seen_in = [&](std::size_t row) {
    const double y = middle - static_cast<double>(row);
    const double half = radius > std::abs(y) ? std::sqrt(radius * radius - y * y) : -1;
    const auto first = static_cast<std::size_t>(std::max(0.0, std::ceil(middle - half)));
    return Range{first, std::max(first, size - std::min(size, first))};
  };
  for (std::size_t top = 0; top < size; top += band) {
    std::ranges::fill(rows, 0);
    std::vector<Range> seen;
    for (std::size_t row = top; row < std::min(size, top + band); ++row)
      seen.push_back(seen_in(row));
    for (std::size_t view = 0; view < directions.size(); view += together) {
      const std::size_t count = std::min(together, directions.size() - view);
      for (std::size_t row = 0; row < seen.size(); ++row) {
        const double x = static_cast<double>(seen[row].begin) - middle;
        const double y = middle - static_cast<double>(top + row);
        std::array<Crossing, together> crossings{};
        for (std::size_t j = 0; j < count; ++j) {
          const auto [cosine, sine] = directions[view + j];
          crossings[j] = {&views.values[(view + j) * views.length],
                          static_cast<float>(gain * (x * cosine + y * sine)),
                          static_cast<float>(gain * cosine),
                          static_cast<float>(1 + depth * (y * cosine - x * sine)),
                          static_cast<float>(-depth * sine)};
        }
        const std::span own(&rows[row * stride], seen[row].size());
        if (depth == 0 && gain <= 1 && count == together) {
          add_near(crossings, center, own);
          continue;
        }
        for (const Crossing& crossing : std::span(crossings).first(count))
          add_any(crossing, center, static_cast<float>(views.length - 2), share, own);
      }
    }
    for (std::size_t row = 0; row < seen.size(); ++row)
      std::copy_n(&rows[row * stride], seen[row].size(),
                  image.data() + (top + row) * size + seen[row].begin);
  }
}

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace psgd {

HWY_EXPORT(run_smear);

void smear(const FilteredViews& views, const Geometry& geometry, std::span<float> image,
           const RowShare& share) {
  std::ranges::fill(image, 0);
  HWY_DYNAMIC_DISPATCH(run_smear)(views, geometry, image, share);
}

}  // namespace psgd
#endif
