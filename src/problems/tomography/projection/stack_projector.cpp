#include "projection/stack_projector.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "projection/stack_projector.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "projection/paths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

/// A band of so many pixels of 16 slices stays in the first cache.
constexpr std::size_t tile_width = 32;

template <class Real, std::size_t depth>
void project_stack(Columns& columns, const Paths& paths, Real* rays) {
  const hn::CappedTag<Real, depth> d;
  const auto cross = [&](const Lines<Real> lines, const Crossings<Real>& at) HWY_ATTR {
    for (std::size_t lane = 0; lane < depth; lane += hn::Lanes(d)) {
      const Real* lefts = lines.first + lane;
      const Real* rights = lefts + lines.along * depth;
      std::array sums{hn::Zero(d), hn::Zero(d)};
#pragma GCC unroll 16
      for (std::size_t line = 0; line < band; ++line) {
        const std::ptrdiff_t offset = at.pixels[line] * std::ptrdiff_t{depth};
        const auto left = hn::Load(d, lefts + offset);
        sums[line % 2] =
            hn::Add(sums[line % 2], hn::MulAdd(hn::Set(d, at.shares[line]),
                                               hn::Sub(hn::Load(d, rights + offset), left), left));
      }
      Real* own = rays + at.path->slot * depth + lane;
      hn::Store(hn::MulAdd(hn::Add(sums[0], sums[1]),
                           hn::Set(d, static_cast<Real>(at.path->ray.length)), hn::Load(d, own)),
                d, own);
    }
  };
  for (const bool by_columns : {false, true})
    for_each_crossing<Real>(columns, paths, by_columns, tile_width, cross, [](const auto&) {});
}

template <class Real, std::size_t depth>
double clip_band(const Lines<Real> at, std::size_t size, Bounds bounds) {
  const hn::ScalableTag<Real> wide;
  const std::size_t lanes = hn::Lanes(wide);
  const auto clip = [&](auto d, Real* pixels) HWY_ATTR {
    const auto moved = hn::LoadU(d, pixels);
    const auto kept = hn::Min(hn::Max(moved, hn::Set(d, static_cast<Real>(bounds.lower))),
                              hn::Set(d, static_cast<Real>(bounds.upper)));
    hn::StoreU(kept, d, pixels);
    const auto lost = hn::Sub(moved, kept);
    return hn::Mul(lost, lost);
  };
  auto clipped = hn::Zero(wide);
  Real rest = 0;
  // In the order of memory.
  const bool by_rows = at.along == 1;
  const std::size_t length = (by_rows ? size : at.count) * depth;
  for (std::size_t row = 0; row < (by_rows ? at.count : size); ++row) {
    Real* pixels = at.first + row * depth * (by_rows ? at.across : at.along);
    std::size_t k = 0;
    for (; k + 2 * lanes <= length; k += 2 * lanes)
      clipped = hn::Add(clipped, hn::Add(clip(wide, pixels + k), clip(wide, pixels + k + lanes)));
    for (; k < length; ++k) rest += hn::GetLane(clip(hn::CappedTag<Real, 1>(), pixels + k));
  }
  return rest + lane_sum(wide, clipped);
}

template <class Real, std::size_t depth>
double back_project_stack(Columns& columns, const Paths& paths, const Real* rays, Bounds bounds) {
  const hn::CappedTag<Real, depth> d;
  const auto cross = [&](const Lines<Real> lines, const Crossings<Real>& at) HWY_ATTR {
    for (std::size_t lane = 0; lane < depth; lane += hn::Lanes(d)) {
      const auto value = hn::Mul(hn::Load(d, rays + at.path->slot * depth + lane),
                                 hn::Set(d, static_cast<Real>(at.path->ray.length)));
      Real* lefts = lines.first + lane;
      Real* rights = lefts + lines.along * depth;
#pragma GCC unroll 16
      for (std::size_t line = 0; line < band; ++line) {
        const std::ptrdiff_t offset = at.pixels[line] * std::ptrdiff_t{depth};
        const auto share = hn::Set(d, at.shares[line]);
        hn::Store(hn::Add(hn::Load(d, lefts + offset), hn::NegMulAdd(share, value, value)), d,
                  lefts + offset);
        hn::Store(hn::MulAdd(share, value, hn::Load(d, rights + offset)), d, rights + offset);
      }
    }
  };
  double clipped = 0;
  for (const bool by_columns : {false, true}) {
    const bool clips = bounds.any() && (by_columns || paths[1].empty());
    for_each_crossing<Real>(columns, paths, by_columns, tile_width, cross,
                            [&](const Lines<Real>& at) HWY_ATTR {
                              if (clips)
                                clipped += clip_band<Real, depth>(at, columns.size, bounds);
                            });
  }
  return clipped;
}

template <class Action>
HWY_INLINE void with_shape(const Columns& columns, const Action& action) {
  with_real(columns.storage.precision(), [&]<class Real>(Real zero) HWY_ATTR {
    if (columns.depth == 1) return action(zero, std::integral_constant<std::size_t, 1>());
    if (columns.depth == 4) return action(zero, std::integral_constant<std::size_t, 4>());
    if (columns.depth == 8) return action(zero, std::integral_constant<std::size_t, 8>());
    action(zero, std::integral_constant<std::size_t, StackProjector::most_slices>());
  });
}

void run_project_stack(Columns& columns, const Paths& paths, MutableView rays) {
  with_shape(columns, [&]<class Real>(Real /*zero*/, auto depth) HWY_ATTR {
    project_stack<Real, depth>(columns, paths, rays.as<Real>().data());
  });
}

double run_back_project_stack(Columns& columns, const Paths& paths, View rays, Bounds bounds) {
  double clipped = 0;
  with_shape(columns, [&]<class Real>(Real /*zero*/, auto depth) HWY_ATTR {
    clipped = back_project_stack<Real, depth>(columns, paths, rays.as<Real>().data(), bounds);
  });
  return clipped;
}

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace psgd {

HWY_EXPORT(run_project_stack);
HWY_EXPORT(run_back_project_stack);

void StackProjector::make_room(std::size_t slices) {
  slices_ = slices;
  const std::size_t depth = slices == 1 ? 1 : std::max<std::size_t>(4, std::bit_ceil(slices));
  if (depth == columns_.depth) return;
  columns_ = {};
  columns_ = Columns(precision_, geometry.size, depth);
}

void StackProjector::load(std::span<const View> slices) {
  make_room(slices.size());
  columns_.load(slices);
}

void StackProjector::clear(std::size_t slices) {
  make_room(slices);
  fill(columns_.storage, 0);
}

template <class Values, class Action>
void StackProjector::pair_values(Values values, std::size_t views, Action&& action) {
  const std::size_t detectors = geometry.detectors;
  const std::size_t depth = columns_.depth;
  rays_.view().visit([&](auto rays) {
    for (std::size_t row = 0; row < views * slices_; ++row) {
      auto* own = &rays[row / slices_ * detectors * depth + row % slices_];
      for (std::size_t k = 0; k < detectors; ++k)
        action(values[row * detectors + k], own[k * depth]);
    }
  });
}

void StackProjector::project(std::span<const std::size_t> views, std::span<double> out) {
  rays_ = Vector(precision_, views.size() * geometry.detectors * columns_.depth);
  HWY_DYNAMIC_DISPATCH(run_project_stack)(columns_, paths_of(geometry, views, is_narrow_), rays_);
  pair_values(out, views.size(), [](double& value, auto sum) { value = sum; });
}

double StackProjector::back_project(std::span<const std::size_t> views, std::span<const double> w,
                                    Bounds bounds) {
  rays_ = Vector(precision_, views.size() * geometry.detectors * columns_.depth);
  pair_values(w, views.size(),
              []<class Real>(double value, Real& own) { own = static_cast<Real>(value); });

  const double clipped = HWY_DYNAMIC_DISPATCH(run_back_project_stack)(
      columns_, paths_of(geometry, views, is_narrow_), rays_, bounds);
  columns_.clear_border();
  return clipped;
}

}  // namespace psgd
#endif
