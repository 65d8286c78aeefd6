#include "numerics/transform.hpp"

#include <cmath>
#include <numbers>
#include <ranges>

#include "numerics/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "numerics/transform.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "numerics/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

template <class Real>
class Transformer {
 public:
  explicit Transformer(Transform& own)
      : own_(own), all_{own.values.as<Real>().data(), own.lines * own.stride} {}

  enum class Task : std::uint8_t { keep, filter, adjoint };

  void run(Task task) {
    const std::size_t plane = own_.axes[1].size * own_.stride;
    for (std::size_t k = 0; k < own_.axes[0].size; ++k) along_rows<false>(all_ + k * plane);
    along_planes<false>();
    for (std::size_t line = 0; line < own_.lines; line += band) filter_band(line, task);
    along_planes<true>();
    for (std::size_t k = 0; k < own_.axes[0].size; ++k) along_rows<true>(all_ + k * plane);
  }

 private:
  static constexpr std::size_t band = Transform::band;
  using D = hn::CappedTag<Real, band>;

  struct Complex {
    hn::Vec<D> re;
    hn::Vec<D> im;
  };
  /// The imaginary parts follow the real ones at a distance.
  struct Pointer {
    Real* re;
    std::size_t distance;

    Pointer operator+(std::size_t offset) const { return {re + offset, distance}; }
    [[nodiscard]] HWY_INLINE Complex load() const {
      return {hn::Load(D(), re), hn::Load(D(), re + distance)};
    }
    HWY_INLINE void store(Complex value) const {
      hn::Store(value.re, D(), re);
      hn::Store(value.im, D(), re + distance);
    }
  };

  static HWY_INLINE Complex spread(const Real* pair) {
    return {hn::Set(D(), pair[0]), hn::Set(D(), pair[1])};
  }
  static HWY_INLINE Complex plus(Complex a, Complex b) {
    return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)};
  }
  static HWY_INLINE Complex minus(Complex a, Complex b) {
    return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)};
  }
  template <bool conjugates>
  static HWY_INLINE Complex times(Complex a, Complex b) {
    if constexpr (conjugates)
      return {hn::MulAdd(a.im, b.im, hn::Mul(a.re, b.re)),
              hn::NegMulAdd(a.re, b.im, hn::Mul(a.im, b.re))};
    return {hn::NegMulAdd(a.im, b.im, hn::Mul(a.re, b.re)),
            hn::MulAdd(a.re, b.im, hn::Mul(a.im, b.re))};
  }
  /// a − i b and a + i b, or the other way round.
  template <bool inverse>
  static HWY_INLINE void cross(Complex a, Complex b, Complex& first, Complex& second) {
    (inverse ? second : first) = Complex{hn::Add(a.re, b.im), hn::Sub(a.im, b.re)};
    (inverse ? first : second) = Complex{hn::Sub(a.re, b.im), hn::Add(a.im, b.re)};
  }

  template <std::size_t radix, bool inverse>
  static HWY_INLINE void butterfly(std::array<Complex, radix>& a) {
    if constexpr (radix == 2) {
      a = {plus(a[0], a[1]), minus(a[0], a[1])};
    } else if constexpr (radix == 3) {
      const Complex sum = plus(a[1], a[2]);
      const Complex gap = minus(a[1], a[2]);
      const auto half = hn::Set(D(), Real{0.5});
      const auto sine = hn::Set(D(), std::numbers::sqrt3_v<Real> / 2);
      cross<inverse>({hn::NegMulAdd(half, sum.re, a[0].re), hn::NegMulAdd(half, sum.im, a[0].im)},
                     {hn::Mul(sine, gap.re), hn::Mul(sine, gap.im)}, a[1], a[2]);
      a[0] = plus(a[0], sum);
    } else {
      const Complex even = plus(a[0], a[2]);
      const Complex odd = plus(a[1], a[3]);
      cross<inverse>(minus(a[0], a[2]), minus(a[1], a[3]), a[1], a[3]);
      a[0] = plus(even, odd);
      a[2] = minus(even, odd);
    }
  }

  /// One level of a decimation in frequency on blocks of `length`, or its inverse.
  template <std::size_t radix, bool inverse>
  static void level(const Transform::Axis& axis, std::size_t length, Pointer data,
                    std::size_t stride) {
    const std::size_t part = length / radix;
    const std::size_t blocks = axis.size / length;
    const Real* roots = axis.roots.as<Real>().data();
    for (std::size_t j = 0; j < part; ++j) {
      std::array<Complex, radix> twiddles;
      for (std::size_t t = 1; t < radix; ++t) twiddles[t] = spread(roots + 2 * j * t * blocks);
      for (std::size_t block = 0; block < blocks; ++block) {
        for (std::size_t lane = 0; lane < band; lane += hn::Lanes(D())) {
          const Pointer first = data + ((block * length + j) * stride + lane);
          std::array<Complex, radix> a;
          for (std::size_t t = 0; t < radix; ++t) a[t] = (first + t * part * stride).load();
          if (!inverse) butterfly<radix, false>(a);
          for (std::size_t t = 1; t < radix && j > 0; ++t) a[t] = times<inverse>(a[t], twiddles[t]);
          if (inverse) butterfly<radix, true>(a);
          for (std::size_t t = 0; t < radix; ++t) (first + t * part * stride).store(a[t]);
        }
      }
    }
  }

  /// Of a band of neighbouring values, which recurs at `stride`.
  template <bool inverse>
  static void transform(const Transform::Axis& axis, Pointer data, std::size_t stride) {
    std::size_t length = inverse ? 1 : axis.size;
    for (std::size_t k = 0; k < axis.radices.size(); ++k) {
      const std::size_t radix = axis.radices[inverse ? axis.radices.size() - 1 - k : k];
      if (inverse) length *= radix;
      (radix == 4   ? level<4, inverse>
       : radix == 3 ? level<3, inverse>
                    : level<2, inverse>)(axis, length, data, stride);
      if (!inverse) length /= radix;
    }
  }

  template <bool inverse>
  void along_rows(Pointer plane) {
    const Real* twists = own_.twists.as<Real>().data();
    for (std::size_t column = 0; column < own_.axes[2].size; column += band) {
      if (inverse) transform<true>(own_.axes[1], plane + column, own_.stride);
      for (std::size_t row = 0; row < own_.axes[1].size; ++row) {
        for (std::size_t lane = 0; lane < band; lane += hn::Lanes(D())) {
          const Pointer at = plane + (row * own_.stride + column + lane);
          at.store(times<inverse>(at.load(), spread(twists + 2 * row)));
        }
      }
      if (!inverse) transform<false>(own_.axes[1], plane + column, own_.stride);
    }
  }

  /// Planes lie far apart and would evict each other from the cache, so each band is copied out.
  template <bool inverse>
  void along_planes() {
    const Transform::Axis& axis = own_.axes[0];
    const std::size_t plane = own_.axes[1].size * own_.stride;
    const Pointer near{own_.scratch.as<Real>().data(), band};
    const auto move = [&](Pointer from, std::size_t step, Pointer to,
                          std::size_t to_step) HWY_ATTR {
      for (std::size_t k = 0; k < axis.size; ++k) {
        for (std::size_t lane = 0; lane < band; lane += hn::Lanes(D()))
          (to + (k * to_step + lane)).store((from + (k * step + lane)).load());
      }
    };
    for (std::size_t first = 0; first < plane && axis.size > 1; first += band) {
      if (first % own_.stride >= own_.axes[2].size) continue;
      move(all_ + first, plane, near, 2 * band);
      transform<inverse>(axis, near, 2 * band);
      move(near, 2 * band, all_ + first, plane);
    }
  }

  template <bool back>
  void turn_band(Pointer lines, Pointer turned) {
    for (const std::size_t half : {0, 1}) {
      for (std::size_t column = 0; column < own_.axes[2].size; column += 4) {
        for (std::size_t line = 0; line < band; line += 4) {
          const auto a = four_rows(lines.re + half * lines.distance + line * own_.stride + column,
                                   own_.stride);
          const auto b = four_rows(turned.re + half * band + column * 2 * band + line, 2 * band);
          Block<Real>(back ? b : a).store_transposed(back ? a : b);
        }
      }
    }
  }

  void filter_band(std::size_t line, Task task) {
    const Transform::Axis& axis = own_.axes[2];
    const Pointer turned{own_.scratch.as<Real>().data(), band};
    const Pointer gains{own_.spectrum.as<Real>().data() + 2 * line * axis.size, band};
    turn_band<false>(all_ + line * own_.stride, turned);
    transform<false>(axis, turned, 2 * band);
    for (std::size_t first = 0; first < 2 * band * axis.size; first += 2 * band) {
      for (std::size_t k = first; k < first + band; k += hn::Lanes(D())) {
        const Complex value = (turned + k).load();
        if (task == Task::keep) (gains + k).store(value);
        if (task == Task::filter) (turned + k).store(times<false>(value, (gains + k).load()));
        if (task == Task::adjoint) (turned + k).store(times<true>(value, (gains + k).load()));
      }
    }
    transform<true>(axis, turned, 2 * band);
    turn_band<true>(all_ + line * own_.stride, turned);
  }

  Transform& own_;
  Pointer all_;
};

template <class Real>
void transform_as(Transform& own, bool keeps, bool is_adjoint) {
  using Task = typename Transformer<Real>::Task;
  Transformer<Real>(own).run(keeps ? Task::keep : is_adjoint ? Task::adjoint : Task::filter);
}

void run_transform(Transform& own, bool keeps, bool is_adjoint) {
  const bool is_single = own.values.precision() == Precision::f32;
  (is_single ? transform_as<float> : transform_as<double>)(own, keeps, is_adjoint);
}

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace psgd {
namespace {

Vector roots_by(double angle, std::size_t count, Precision precision) {
  std::vector<double> pairs;
  for (std::size_t k = 0; k < count; ++k)
    pairs.insert(pairs.end(), {std::cos(angle * static_cast<double>(k)),
                               std::sin(angle * static_cast<double>(k))});
  return converted(view_of(pairs), precision);
}

/// Of the next size whose only factors are 2 and 3.
Transform::Axis axis_for(std::size_t size, Precision precision) {
  for (;; ++size) {
    std::vector<std::size_t> radices;
    std::size_t rest = size;
    for (const std::size_t radix : {3, 4, 2}) {
      for (; rest % radix == 0; rest /= radix) radices.push_back(radix);
    }
    if (rest == 1)
      return {size, radices,
              roots_by(-2 * std::numbers::pi / static_cast<double>(size), size, precision)};
  }
}

}  // namespace

HWY_EXPORT(run_transform);

Transform::Transform(const Shape& least, Precision precision)
    : axes{axis_for(least[0], precision), axis_for(ceil_div(least[1], 2), precision),
           axis_for(least[2], precision)},
      lines(ceil_div(axes[0].size * axes[1].size, band) * band),
      stride((ceil_div(axes[2].size, band) | 1U) * band),  // odd, to spread over the cache's sets
      twists(roots_by(std::numbers::pi / static_cast<double>(2 * axes[1].size), axes[1].size,
                      precision)),
      values(precision, 2 * lines * stride),
      spectrum(precision, 2 * lines * axes[2].size),
      scratch(precision, 2 * band * std::max(stride, axes[0].size)) {}

void Transform::keep_as_filter() {
  HWY_DYNAMIC_DISPATCH(run_transform)(*this, true, false);
  scale(spectrum, 1 / static_cast<double>(axes[0].size * axes[1].size * axes[2].size));
}

void Transform::filter(bool is_adjoint) {
  HWY_DYNAMIC_DISPATCH(run_transform)(*this, false, is_adjoint);
}

}  // namespace psgd
#endif
