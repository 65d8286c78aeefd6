#include "projection/cone_projector.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "projection/cone_projector.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "projection/lookup-inl.hpp"
#include "projection/paths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

using Band = ConeProjector::Band;

/// So that a tile takes about a third of a megabyte.
inline std::size_t tile_width(const Columns& columns) {
  return std::max<std::size_t>(8, 5000 / columns.depth);
}

/// Between the rays of neighbouring rows on a line, in slices.
template <class Real>
HWY_INLINE Real spacing_at(const Path& path, const Lines<Real>& at, std::size_t line) {
  // Behind the source, which only lines far off the image can be, any value will do.
  return std::max(static_cast<Real>(path.spacing + path.spacing_rise * (at.from_middle + line)),
                  Real{1e-3});
}

template <bool near, class Real>
HWY_INLINE void project_crossings(const Band& own, const Lines<Real>& crossed,
                                  const Crossings<Real>& at, std::size_t depth, Real* mixed,
                                  Real* sums) {
  const hn::ScalableTag<Real> d;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t lines = crossed.count;
  const Path& path = *at.path;
  const auto orbit = static_cast<Real>(own.orbit);
  const auto first_row = static_cast<Real>(own.first_row);
  const auto last = static_cast<Real>(own.slices + 1);
  std::array<Real, band> spacings{};
  for (std::size_t line = 0; line < lines; ++line) {
    const Real spacing = spacings[line] = spacing_at(path, crossed, line);
    const Real top = std::clamp(orbit + first_row * spacing - 1, Real{0}, last);
    const Real bottom = std::clamp(orbit + (first_row + own.rows) * spacing + 1, Real{0}, last);
    const Real* left = crossed.first + at.pixels[line] * static_cast<std::ptrdiff_t>(depth);
    const Real* right = left + crossed.along * depth;
    const auto share = hn::Set(d, at.shares[line]);
    for (std::size_t k = static_cast<std::size_t>(top) / lanes * lanes,
                     end = static_cast<std::size_t>(bottom) + 2;
         k < end; k += lanes) {
      const auto value = hn::Load(d, left + k);
      hn::Store(hn::MulAdd(share, hn::Sub(hn::Load(d, right + k), value), value), d,
                mixed + line * depth + k);
    }
  }
  for (std::size_t k = 0, end = own.rows; k < end; k += lanes) {
    const auto rows = hn::Add(hn::Iota(d, static_cast<Real>(k)), hn::Set(d, first_row));
    auto sum = hn::Zero(d);
    for (std::size_t line = 0; line < lines; ++line) {
      const auto free = hn::MulAdd(rows, hn::Set(d, spacings[line]), hn::Set(d, orbit));
      const auto place = hn::Min(hn::Max(free, hn::Zero(d)), hn::Set(d, last));
      const auto whole = hn::Floor(place);
      const Lookup<near, Real> column(mixed + line * depth, whole);
      const auto above = column.at(0);
      sum = hn::Add(sum, hn::MulAdd(hn::Sub(place, whole), hn::Sub(column.at(1), above), above));
    }
    hn::Store(
        hn::MulAdd(sum, hn::Set(d, static_cast<Real>(path.ray.length)), hn::Load(d, sums + k)), d,
        sums + k);
  }
}

template <class Real>
void project_cone(Columns& columns, const Paths& paths, const Band& own, Real* rays) {
  Vector mixed(precision_of<Real>, band * columns.depth + 32);
  const auto cross = [&](const Lines<Real>& lines, const Crossings<Real>& at) HWY_ATTR {
    const Path& path = *at.path;
    const Real widest =
        std::max(spacing_at(path, lines, 0), spacing_at(path, lines, lines.count - 1));
    Real* sums = rays + path.slot * own.stride + own.lead;
    Real* room = mixed.as<Real>().data();
    are_near<Real>(widest, 2) ? project_crossings<true>(own, lines, at, columns.depth, room, sums)
                              : project_crossings<false>(own, lines, at, columns.depth, room, sums);
  };
  for (const bool by_columns : {false, true})
    for_each_crossing<Real>(columns, paths, by_columns, tile_width(columns), cross,
                            [](const auto&) {});
}

/// Each voxel sums the rows whose rays pass within one slice of it. `known_taps` is their number,
/// or zero if they are neither few nor near.
template <std::size_t known_taps, class Real>
HWY_INLINE void back_project_line(const Band& own, const Real* values, Real spacing,
                                  std::size_t taps, Real* left, Real* right, Real left_weight,
                                  Real right_weight) {
  const hn::ScalableTag<Real> d;
  const std::size_t lanes = hn::Lanes(d);
  const auto all = [&](Real value) HWY_ATTR { return hn::Set(d, value); };
  const Real start = static_cast<Real>(own.orbit) + static_cast<Real>(own.first_row) * spacing;
  const auto last = static_cast<Real>(own.slices);
  const auto rows = static_cast<Real>(own.rows);
  const auto top = static_cast<std::size_t>(std::clamp(start, Real{0}, last));
  const auto bottom =
      static_cast<std::size_t>(std::clamp(start + (rows - 1) * spacing + 1, Real{0}, last));
  const Real inverse = 1 / spacing;
  // Beyond the band's rows the values are zero, as far as `taps` reaches.
  const auto lowest = all(known_taps > 0 ? -Real{known_taps} : 0);
  const std::size_t aligned = top - top % lanes;
  auto below = hn::Sub(hn::Iota(d, static_cast<Real>(aligned)), all(start));
  for (std::size_t k = aligned; k <= bottom; k += lanes) {
    const auto first = hn::Min(
        hn::Max(hn::Floor(hn::MulAdd(below, all(inverse), all(1 - inverse))), lowest), all(rows));
    const Lookup<(known_taps > 0), Real> row(values, first);
    auto distance = hn::MulSub(first, all(spacing), below);
    auto sum = hn::Zero(d);
    for (std::size_t j = 0; j < (known_taps > 0 ? known_taps : taps); ++j) {
      sum = hn::MulAdd(hn::Max(hn::Sub(all(1), hn::Abs(distance)), hn::Zero(d)), row.at(j), sum);
      distance = hn::Add(distance, all(spacing));
    }
    hn::Store(hn::MulAdd(sum, all(left_weight), hn::Load(d, left + k)), d, left + k);
    hn::Store(hn::MulAdd(sum, all(right_weight), hn::Load(d, right + k)), d, right + k);
    below = hn::Add(below, all(static_cast<Real>(lanes)));
  }
}

template <class Real>
void back_project_cone(Columns& columns, const Paths& paths, const Band& shared, const Real* rays) {
  const auto cross = [&, own = shared, depth = columns.depth](const Lines<Real> lines,
                                                              const Crossings<Real>& at) HWY_ATTR {
    const Path& path = *at.path;
    const Real* values = rays + path.slot * own.stride + own.lead;
    const auto length = static_cast<Real>(path.ray.length);
    for (std::size_t line = 0; line < lines.count; ++line) {
      const Real spacing = spacing_at(path, lines, line);
      Real* left = lines.first + at.pixels[line] * static_cast<std::ptrdiff_t>(depth);
      const std::size_t taps = spacing >= 1 ? 2
                               : 3 * spacing >= 2
                                   ? 3
                                   : std::min(own.rows, static_cast<std::size_t>(2 / spacing) + 1);
      const auto run = [&](auto known) HWY_ATTR {
        back_project_line<known>(own, values, spacing, taps, left, left + lines.along * depth,
                                 length * (1 - at.shares[line]), length * at.shares[line]);
      };
      if (3 * spacing < 2 || !are_near<Real>(1 / spacing, taps)) {
        run(std::integral_constant<std::size_t, 0>());
      } else if (taps == 3) {
        run(std::integral_constant<std::size_t, 3>());
      } else {
        run(std::integral_constant<std::size_t, 2>());
      }
    }
  };
  for (const bool by_columns : {false, true})
    for_each_crossing<Real>(columns, paths, by_columns, tile_width(columns), cross,
                            [](const auto&) {});
}

void run_project_cone(Columns& columns, const Paths& paths, const Band& own, MutableView rays) {
  rays.visit([&](auto values) HWY_ATTR { project_cone(columns, paths, own, values.data()); });
}

void run_back_project_cone(Columns& columns, const Paths& paths, const Band& own, View rays) {
  rays.visit([&](auto values) HWY_ATTR { back_project_cone(columns, paths, own, values.data()); });
}

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace psgd {

HWY_EXPORT(run_project_cone);
HWY_EXPORT(run_back_project_cone);

ConeProjector::ConeProjector(Geometry fan, Cone cone, Range rows, Precision precision)
    : fan_(std::move(fan)),
      rows_(rows),
      slab_(cone.slices_of(rows, fan_)),
      // A column has one zero above the slab and two below, and a whole number of vectors.
      band_{.orbit = cone.orbit_slice(fan_) - static_cast<double>(slab_.begin) + 1,
            .first_row = static_cast<double>(rows.begin) - cone.center_row,
            .rows = rows.size(),
            .slices = slab_.size(),
            .stride = 16 + ceil_div(2 * rows.size() + 32, 16) * 16,
            .lead = 16},
      columns_(precision, fan_.size, ceil_div(slab_.size() + 3, 16) * 16, 1) {
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    for (std::size_t k = 0; k < fan_.detectors; ++k) slants_.push_back(cone.slant(row, k, fan_));
  }
}

template <class Volume>
std::vector<Volume> ConeProjector::slices_in(Volume volume) const {
  const std::size_t pixels = fan_.size * fan_.size;
  std::vector<Volume> slices;
  for (std::size_t slice = slab_.begin; slice < slab_.end; ++slice)
    slices.push_back(volume[{slice * pixels, (slice + 1) * pixels}]);
  return slices;
}

void ConeProjector::load(View volume) { columns_.load(slices_in(volume)); }

void ConeProjector::store(MutableView volume) { columns_.store(slices_in(volume)); }

void ConeProjector::add_to(MutableView volume) { columns_.add_to(slices_in(volume)); }

template <class Values, class Action>
void ConeProjector::pair_values(Values values, std::size_t views, Action&& action) {
  const std::size_t detectors = fan_.detectors;
  rays_.view().visit([&](auto rays) {
    for (std::size_t line = 0; line < views * band_.rows; ++line) {
      const std::size_t row = line % band_.rows;
      auto* own = &rays[line / band_.rows * detectors * band_.stride + band_.lead + row];
      for (std::size_t k = 0; k < detectors; ++k)
        action(values[line * detectors + k], own[k * band_.stride], slants_[row * detectors + k]);
    }
  });
}

void ConeProjector::project(std::span<const std::size_t> views, std::span<double> out) {
  rays_ = Vector(columns_.storage.precision(), views.size() * fan_.detectors * band_.stride);
  HWY_DYNAMIC_DISPATCH(run_project_cone)(columns_, paths_of(fan_, views, false), band_, rays_);
  pair_values(out, views.size(),
              [](double& value, auto sum, double slant) { value = slant * sum; });
}

void ConeProjector::back_project(std::span<const std::size_t> views, std::span<const double> w) {
  rays_ = Vector(columns_.storage.precision(), views.size() * fan_.detectors * band_.stride);
  pair_values(w, views.size(), []<class Real>(double value, Real& own, double slant) {
    own = static_cast<Real>(slant * value);
  });
  HWY_DYNAMIC_DISPATCH(run_back_project_cone)(columns_, paths_of(fan_, views, false), band_, rays_);
}

}  // namespace psgd
#endif
