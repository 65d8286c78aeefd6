#include "projection/canvas.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "projection/canvas.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "projection/lookup-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

/// A beam's positions and slopes with `margin` copies of the outer rays on each side.
template <class Real>
struct PaddedRays {
  PaddedRays(const Beam& beam, std::size_t margin)
      : positions(beam.rays.size() + 2 * margin),
        slopes(positions.size()),
        values(positions.size()) {
    for (std::size_t k = 0; k < positions.size(); ++k) {
      const Ray& ray = beam.rays[std::clamp(k, margin, margin + beam.rays.size() - 1) - margin];
      positions[k] = static_cast<Real>(ray.position);
      slopes[k] = static_cast<Real>(ray.slope);
    }
  }

  std::vector<Real> positions;
  std::vector<Real> slopes;
  std::vector<Real> values;
};

/// The rays on each side of a pixel that may touch it.
inline std::size_t reach_of(const Beam& beam) {
  return static_cast<std::size_t>(std::ceil(1 / beam.least_spacing - 1e-9));
}

inline std::size_t detector_of(const Beam& beam, std::size_t ray) {
  return beam.is_reversed ? beam.rays.size() - 1 - ray : ray;
}

template <class Real>
Real from_middle(std::size_t line, std::size_t size) {
  return static_cast<Real>(line) - static_cast<Real>(size - 1) / 2;
}

template <bool near, class Real>
void project_as(Canvas& canvas, const Beam& beam, std::span<double> out) {
  constexpr std::size_t band = 12;  // lines that stay in the first cache while all rays pass
  constexpr std::size_t margin = 16;
  const hn::ScalableTag<Real> d;
  PaddedRays<Real> rays(beam, margin);
  const auto before = hn::Set(d, Real{-1});
  const auto after = hn::Set(d, static_cast<Real>(canvas.size));
  for (std::size_t first = 0; first < canvas.size; first += band) {
    const std::size_t end = std::min(canvas.size, first + band);
    for (std::size_t k = margin; k < margin + out.size(); k += hn::Lanes(d)) {
      const auto position = hn::LoadU(d, &rays.positions[k]);
      const auto slope = hn::LoadU(d, &rays.slopes[k]);
      auto sum = hn::LoadU(d, &rays.values[k]);
      auto across = hn::Set(d, from_middle<Real>(first, canvas.size));
      const Real* pixels = canvas.line(first).as<Real>().data();
      for (std::size_t line = first; line < end;
           ++line, pixels += canvas.stride, across = hn::Sub(across, before)) {
        const auto along = hn::Min(hn::Max(hn::MulAdd(slope, across, position), before), after);
        const auto whole = hn::Floor(along);
        const Lookup<near, Real> line_values(pixels, whole);
        const auto left = line_values.at(0);
        sum =
            hn::Add(sum, hn::MulAdd(hn::Sub(along, whole), hn::Sub(line_values.at(1), left), left));
      }
      hn::StoreU(sum, d, &rays.values[k]);
    }
  }
  for (std::size_t k = 0; k < out.size(); ++k)
    out[detector_of(beam, k)] = rays.values[margin + k] * beam.rays[k].length;
}

/// Each pixel sums the rays that pass within one pixel of it, with the weights that `project_as`
/// gave it, and `take(pixels, sum, inside)` gets a vector of them at a time.
/// In a `plain` beam the rays are parallel and at least a pixel apart, so two of them meet each
/// pixel, at distances that need no table.
template <bool near, bool plain, class Real, class Take>
HWY_INLINE void back_project_as(Canvas& canvas, const Beam& beam, std::span<const double> w,
                                double factor, const Take& take) {
  const hn::ScalableTag<Real> d;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t reach = reach_of(beam);
  const std::size_t margin = ceil_div(2 * reach + 2 * lanes + 2, 16) * 16;
  PaddedRays<Real> rays(beam, margin);
  for (std::size_t k = 0; k < w.size(); ++k)
    rays.values[margin + k] =
        static_cast<Real>(factor * w[detector_of(beam, k)] * beam.rays[k].length);
  std::vector<Real> crossings(rays.positions.size());
  const auto one = hn::Set(d, Real{1});
  const auto size = hn::Set(d, static_cast<Real>(canvas.size));
  const auto lowest = hn::Set(d, -static_cast<Real>(reach + 1));
  const auto highest = hn::Set(d, static_cast<Real>(w.size() + reach));
  const Real* first_crossing = &crossings[margin + 1 - reach];
  const Real* first_value = &rays.values[margin + 1 - reach];
  const auto set = [&](double value) HWY_ATTR { return hn::Set(d, static_cast<Real>(value)); };
  const auto above_rise = set(beam.numerator[1]);
  const auto spacing = set(1 / beam.numerator[1]);
  const auto below_rise = set(beam.denominator[1]);
  for (std::size_t line = 0; line < canvas.size; ++line) {
    const Real across = from_middle<Real>(line, canvas.size);
    for (std::size_t k = 0; !plain && k + lanes <= crossings.size(); k += lanes) {
      hn::StoreU(hn::MulAdd(hn::LoadU(d, &rays.slopes[k]), hn::Set(d, across),
                            hn::LoadU(d, &rays.positions[k])),
                 d, &crossings[k]);
    }
    const auto above = set(beam.numerator[0] + beam.numerator[2] * across);
    const auto below = set(beam.denominator[0] + beam.denominator[2] * across);
    Real* pixels = canvas.line(line).as<Real>().data();
    auto along = hn::Iota(d, 0);
    for (std::size_t k = 0, end = canvas.size; k < end;
         k += lanes, along = hn::Add(along, set(static_cast<double>(lanes)))) {
      auto ray = hn::MulAdd(above_rise, along, above);
      if constexpr (!plain)
        ray = hn::Div(ray, hn::Max(hn::MulAdd(below_rise, along, below), set(1e-6)));
      ray = hn::Min(hn::Max(ray, lowest), highest);
      const auto whole = hn::Floor(ray);
      const Lookup<near, Real> values(first_value, whole);
      auto sum = hn::Zero(d);
      if constexpr (plain) {
        const auto past = hn::Sub(ray, whole);
        sum = hn::Mul(hn::Max(hn::NegMulAdd(past, spacing, one), sum), values.at(0));
        sum = hn::MulAdd(hn::Max(hn::MulAdd(past, spacing, hn::Sub(one, spacing)), hn::Zero(d)),
                         values.at(1), sum);
      }
      const Lookup<near, Real> places(first_crossing, whole);
      for (std::size_t j = 0; !plain && j < 2 * reach; ++j) {
        const auto weight =
            hn::Max(hn::Sub(one, hn::Abs(hn::Sub(places.at(j), along))), hn::Zero(d));
        sum = hn::MulAdd(weight, values.at(j), sum);
      }
      take(pixels + k, sum, hn::Lt(along, size));
    }
  }
}

template <class Real, class Take>
HWY_INLINE void back_project_with(Canvas& canvas, const Beam& beam, std::span<const double> w,
                                  double factor, const Take& take) {
  const bool is_parallel = beam.denominator == std::array<double, 3>{1, 0, 0};
  if (is_parallel && beam.least_spacing > 1 - 1e-10 && beam.rays.size() > 1 && are_near<Real>(1, 2))
    return back_project_as<true, true, Real>(canvas, beam, w, factor, take);
  if (are_near<Real>(1 / beam.least_spacing, 2 * reach_of(beam)))
    return back_project_as<true, false, Real>(canvas, beam, w, factor, take);
  back_project_as<false, false, Real>(canvas, beam, w, factor, take);
}

template <class Real>
double add_as(Canvas& canvas, const Beam& beam, std::span<const double> w, double factor,
              Bounds bounds) {
  const hn::ScalableTag<Real> d;
  const auto lower = hn::Set(d, static_cast<Real>(bounds.lower));
  const auto upper = hn::Set(d, static_cast<Real>(bounds.upper));
  auto clipped = hn::Zero(d);
  back_project_with<Real>(canvas, beam, w, factor,
                          [&](Real* pixels, auto sum, auto inside) HWY_ATTR {
                            const auto moved = hn::Add(hn::Load(d, pixels), sum);
                            const auto kept = hn::Min(hn::Max(moved, lower), upper);
                            const auto lost = hn::IfThenElseZero(inside, hn::Sub(moved, kept));
                            clipped = hn::MulAdd(lost, lost, clipped);
                            hn::Store(hn::IfThenElseZero(inside, kept), d, pixels);
                          });
  return lane_sum(d, clipped);
}

template <class Real>
void transpose_as(Canvas& canvas) {
  Real* pixels = canvas.line(0).as<Real>().data();
  const std::size_t stride = canvas.stride;
  const std::size_t side = ceil_div(canvas.size, 16) * 16;
  for (std::size_t top = 0; top < side; top += 16) {
    for (std::size_t left = top; left < side; left += 16) {
      for (std::size_t i = top; i < top + 16; i += 4) {
        for (std::size_t j = std::max(left, i); j < left + 16; j += 4) {
          const auto lower = four_rows(pixels + j * stride + i, stride);
          const auto upper = four_rows(pixels + i * stride + j, stride);
          const Block<Real> below(lower);
          Block<Real>(upper).store_transposed(lower);
          below.store_transposed(upper);
        }
      }
    }
  }
}

inline bool is_single(const Canvas& canvas) { return canvas.storage.precision() == Precision::f32; }

void run_transpose(Canvas& canvas) {
  (is_single(canvas) ? transpose_as<float> : transpose_as<double>)(canvas);
}

void run_project(Canvas& canvas, const Beam& beam, std::span<double> out) {
  with_real(canvas.storage.precision(), [&]<class Real>(Real /*zero*/) HWY_ATTR {
    (are_near<Real>(beam.most_spacing, 2) ? project_as<true, Real>
                                          : project_as<false, Real>)(canvas, beam, out);
  });
}

double run_add(Canvas& canvas, const Beam& beam, std::span<const double> w, double factor,
               Bounds bounds) {
  return (is_single(canvas) ? add_as<float> : add_as<double>)(canvas, beam, w, factor, bounds);
}

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace psgd {

HWY_EXPORT(run_transpose);
HWY_EXPORT(run_project);

HWY_EXPORT(run_add);

void turn(Canvas& canvas, bool by_columns) {
  if (std::exchange(canvas.by_columns, by_columns) != by_columns)
    HWY_DYNAMIC_DISPATCH(run_transpose)(canvas);
}

void project(Canvas& canvas, const Beam& beam, std::span<double> out) {
  turn(canvas, beam.by_columns);
  HWY_DYNAMIC_DISPATCH(run_project)(canvas, beam, out);
}

double add_back_projection(Canvas& canvas, const Beam& beam, std::span<const double> w,
                           double factor, Bounds bounds) {
  turn(canvas, beam.by_columns);
  return HWY_DYNAMIC_DISPATCH(run_add)(canvas, beam, w, factor, bounds);
}

}  // namespace psgd
#endif
