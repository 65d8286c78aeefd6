#include "projection/stack_projector.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "projection/stack_projector.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "projection/paths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

/// A band of so many pixels of 16 slices takes a quarter of a megabyte.
constexpr std::size_t tile_width = 256;

template <class Real, std::size_t depth>
void project_stack(Columns& columns, const Paths& paths, Real* rays) {
  const hn::CappedTag<Real, depth> d;
  const auto cross = [&](const Path& path, const Crossings<Real>& at) HWY_ATTR {
    for (std::size_t lane = 0; lane < depth; lane += hn::Lanes(d)) {
      const auto sample = [&](std::size_t line) HWY_ATTR {
        const Real* pixel = at.pixel(line) + lane;
        const auto left = hn::Load(d, pixel);
        return hn::MulAdd(hn::Set(d, at.shares[line]), hn::Sub(hn::Load(d, pixel + at.along), left),
                          left);
      };
      auto sum = hn::Zero(d);
      for (std::size_t line = 0; line < at.lines; ++line) sum = hn::Add(sum, sample(line));
      Real* own = rays + path.slot * depth + lane;
      hn::Store(hn::MulAdd(sum, hn::Set(d, static_cast<Real>(path.ray.length)), hn::Load(d, own)),
                d, own);
    }
  };
  for (const bool by_columns : {false, true})
    for_each_crossing<Real>(columns, paths, by_columns, tile_width, cross, [](const auto&) {});
}

template <class Real, std::size_t depth>
double clip_band(const Crossings<Real>& at, std::size_t size, Bounds bounds) {
  const hn::ScalableTag<Real> wide;
  auto clipped = hn::Zero(wide);
  Real rest = 0;
  // In the order of memory.
  const bool by_rows = at.along == depth;
  for (std::size_t row = 0; row < (by_rows ? at.lines : size); ++row) {
    Real* pixels = at.first_line + row * (by_rows ? at.across : at.along);
    for_each_vector<Real>((by_rows ? size : at.lines) * depth, [&](auto d, std::size_t k) HWY_ATTR {
      const auto moved = hn::LoadU(d, pixels + k);
      const auto kept = hn::Min(hn::Max(moved, hn::Set(d, static_cast<Real>(bounds.lower))),
                                hn::Set(d, static_cast<Real>(bounds.upper)));
      hn::StoreU(kept, d, pixels + k);
      const auto lost = hn::Sub(moved, kept);
      if constexpr (std::is_same_v<decltype(lost), const decltype(clipped)>) {
        clipped = hn::MulAdd(lost, lost, clipped);
      } else {
        rest += lane_sum(d, hn::Mul(lost, lost));
      }
    });
  }
  return rest + lane_sum(wide, clipped);
}

template <class Real, std::size_t depth>
double back_project_stack(Columns& columns, const Paths& paths, const Real* rays, Bounds bounds) {
  const hn::CappedTag<Real, depth> d;
  const auto cross = [&](const Path& path, const Crossings<Real>& shared) HWY_ATTR {
    // Copies, which the stores cannot alias.
    const std::size_t along = shared.along;
    const std::size_t across = shared.across;
    const std::size_t lines = shared.lines;
    for (std::size_t lane = 0; lane < depth; lane += hn::Lanes(d)) {
      const auto value = hn::Mul(hn::Load(d, rays + path.slot * depth + lane),
                                 hn::Set(d, static_cast<Real>(path.ray.length)));
      Real* first = shared.first_line + lane;
      for (std::size_t line = 0; line < lines; ++line, first += across) {
        Real* pixel = first + shared.places[line] * static_cast<std::ptrdiff_t>(along);
        const auto share = hn::Set(d, shared.shares[line]);
        hn::Store(hn::Add(hn::Load(d, pixel), hn::NegMulAdd(share, value, value)), d, pixel);
        hn::Store(hn::MulAdd(share, value, hn::Load(d, pixel + along)), d, pixel + along);
      }
    }
  };
  double clipped = 0;
  for (const bool by_columns : {false, true}) {
    const bool clips = bounds.any() && (by_columns || paths[1].empty());
    for_each_crossing<Real>(columns, paths, by_columns, tile_width, cross,
                            [&](const Crossings<Real>& at) HWY_ATTR {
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
