#include "variation/proximal.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "variation/proximal.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "numerics/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

/// Works a line at a time. `deep` says that there is more than one plane.
template <class Real, bool deep>
class ProximalLines {
 public:
  ProximalLines(const Grid& grid, Range rows, const ProximalStep& step, View curvatures,
                View gradient, MutableView scratch, const Iterates& iterates)
      : grid_(grid),
        rows_(rows),
        step_(step),
        width_(grid.line()),
        curvatures_(curvatures.as<Real>().data()),
        gradient_(gradient.as<Real>().data()),
        far_(scratch.as<Real>().data()),
        x_(iterates.x.as<Real>().data()),
        ahead_(iterates.ahead.as<Real>().data()),
        zeros_(width_),
        squares_(width_) {
    for (std::size_t k = 0; k < iterates.dual.size(); ++k)
      dual_[k] = iterates.dual[k].as<Real>().data();
  }

  /// The dual follows a row behind, so memory is passed through only once.
  void run() {
    for (std::size_t row = rows_.begin; row <= rows_.end; ++row) {
      if (row < rows_.end)
        for_planes(row, step_.bounds_of_each ? &ProximalLines::update_primal<true>
                                             : &ProximalLines::update_primal<false>);
      if (row > rows_.begin && step_.penalty.weight > 0)
        for_planes(row - 1, &ProximalLines::update_dual);
    }
  }

 private:
  struct Line {
    std::size_t plane;
    std::size_t row;
    std::size_t at;
  };

  void for_planes(std::size_t row, void (ProximalLines::*action)(Line)) {
    for (std::size_t plane = 0; plane < grid_.planes; ++plane)
      (this->*action)({plane, row, plane * grid_.plane_stride() + row * grid_.row_stride()});
  }

  void spread_bounds(Line line) {
    lower_.resize(width_);
    upper_.resize(width_);
    for (std::size_t k = 0; k < width_; ++k) {
      lower_[k] = static_cast<Real>(step_.bounds_of_each[line.at + k].lower);
      upper_[k] = static_cast<Real>(step_.bounds_of_each[line.at + k].upper);
    }
  }

  /// Leaves in `far_` the point at which the dual is to look.
  template <bool has_bounds_of_each>
  void update_primal(Line line) {
    if (has_bounds_of_each) spread_bounds(line);
    const Real* across = dual_[0] + line.at;
    const Real* down = dual_[1] + line.at;
    const Real* above = line.row > rows_.begin ? down - grid_.row_stride() : zeros_.data();
    const Real* back = deep ? dual_[2] + line.at : nullptr;
    const Real* before = line.plane > 0 ? back - grid_.plane_stride() : zeros_.data();
    const Real* curvatures = curvatures_ + line.at;
    const Real* gradient = gradient_ + line.at;
    Real* far = far_ + line.at;
    Real* x = x_ + line.at;
    Real* ahead = ahead_ + line.at;
    const ProximalStep step = step_;
    const auto run_of = [&](std::size_t first, std::size_t count, const Real* left) HWY_ATTR {
      for_each_vector<Real>(count, [=, this](auto d, std::size_t offset) HWY_ATTR {
        const std::size_t k = first + offset;
        const auto at = [&](const Real* values) HWY_ATTR { return hn::LoadU(d, values + k); };
        const auto all = [&](double value)
                             HWY_ATTR { return hn::Set(d, static_cast<Real>(value)); };
        auto divergence =
            hn::Add(hn::Sub(at(across), hn::LoadU(d, left + offset)), hn::Sub(at(down), at(above)));
        if constexpr (deep) divergence = hn::Add(divergence, hn::Sub(at(back), at(before)));
        const auto force = hn::NegMulAdd(all(step.gradient_factor), at(gradient),
                                         hn::Mul(all(step.penalty.weight), divergence));
        const auto move = hn::Div(
            force, hn::MulAdd(all(step.damping), at(curvatures), all(step.balance * step.reach)));
        const auto lower = has_bounds_of_each ? at(lower_.data()) : all(step.bounds.lower);
        const auto upper = has_bounds_of_each ? at(upper_.data()) : all(step.bounds.upper);
        const auto old = at(x);
        const auto from = at(ahead);
        const auto room = [&](auto bound) HWY_ATTR {
          return hn::Mul(hn::Sub(bound, old), all(1 / step.clip_reach));
        };
        const auto change =
            hn::Min(hn::Max(hn::Add(hn::Sub(from, old), move), room(lower)), room(upper));
        // Rounding may leave the bounds, and a model may be undefined beyond them.
        const auto kept = [&](auto value)
                              HWY_ATTR { return hn::Min(hn::Max(value, lower), upper); };
        const auto next = kept(hn::Add(old, change));
        hn::StoreU(next, d, x + k);
        hn::StoreU(kept(hn::MulAdd(all(step.momentum), change, next)), d, ahead + k);
        hn::StoreU(hn::MulAdd(all(step.reach), hn::Add(change, hn::Sub(next, from)), old), d,
                   far + k);
      });
    };
    run_of(0, grid_.channels, zeros_.data());
    run_of(grid_.channels, width_ - grid_.channels, across);
  }

  void update_dual(Line line) {
    const double dual_step = step_.balance / (grid_.gradient_norm_square() * step_.penalty.weight);
    const auto factor = static_cast<Real>(dual_step);
    // Rounding shrinks the dual; beyond length 1 it is projected.
    const auto shrinkage = static_cast<Real>(1 + dual_step * step_.penalty.rounding);
    const Real* here = far_ + line.at;
    const Real* below = line.row + 1 < rows_.end ? here + grid_.row_stride() : here;
    const Real* behind = line.plane + 1 < grid_.planes ? here + grid_.plane_stride() : here;
    const std::array<Real*, 3> dual{dual_[0] + line.at, dual_[1] + line.at,
                                    deep ? dual_[2] + line.at : nullptr};
    Real* squares = squares_.data();
    const bool is_grey = grid_.channels == 1;
    const auto run_of = [&](std::size_t first, std::size_t count, const Real* right) HWY_ATTR {
      for_each_vector<Real>(count, [=](auto d, std::size_t offset) HWY_ATTR {
        const std::size_t k = first + offset;
        const auto length = hn::Set(d, factor);
        const auto value = hn::LoadU(d, here + k);
        const auto moved = [&](const Real* next, const Real* old) HWY_ATTR {
          return hn::MulAdd(length, hn::Sub(hn::LoadU(d, next + k), value), hn::LoadU(d, old + k));
        };
        const auto across = moved(right, dual[0]);
        const auto down = moved(below, dual[1]);
        const auto back = deep ? moved(behind, dual[2]) : hn::Zero(d);
        const auto square = hn::MulAdd(across, across, hn::MulAdd(down, down, hn::Mul(back, back)));
        const auto one = hn::Set(d, Real{1});
        const auto least = hn::Set(d, shrinkage);
        const auto shrink = hn::Div(one, is_grey ? hn::Max(hn::Sqrt(square), least) : least);
        hn::StoreU(hn::Mul(across, shrink), d, dual[0] + k);
        hn::StoreU(hn::Mul(down, shrink), d, dual[1] + k);
        if constexpr (deep) hn::StoreU(hn::Mul(back, shrink), d, dual[2] + k);
        if (!is_grey) hn::StoreU(hn::Mul(square, hn::Mul(shrink, shrink)), d, squares + k);
      });
    };
    run_of(0, width_ - grid_.channels, here + grid_.channels);
    run_of(width_ - grid_.channels, grid_.channels, here);
    if (!is_grey) project_colours(dual[0], dual[1]);
  }

  /// The channels of a pixel share one length, so their edges fall in the same place.
  void project_colours(Real* across, Real* down) {
    Real* squares = squares_.data();
    const std::size_t channels = grid_.channels;
    for (Real* pixel = squares; pixel < squares + width_; pixel += channels) {
      Real sum = 0;
      for (std::size_t k = 0; k < channels; ++k) sum += pixel[k];
      for (std::size_t k = 0; k < channels; ++k) pixel[k] = sum;
    }
    for_each_vector<Real>(width_, [=](auto d, std::size_t k) HWY_ATTR {
      const auto one = hn::Set(d, Real{1});
      const auto shrink = hn::Div(one, hn::Max(hn::Sqrt(hn::LoadU(d, squares + k)), one));
      hn::StoreU(hn::Mul(hn::LoadU(d, across + k), shrink), d, across + k);
      hn::StoreU(hn::Mul(hn::LoadU(d, down + k), shrink), d, down + k);
    });
  }

  const Grid& grid_;
  Range rows_;
  const ProximalStep& step_;
  std::size_t width_;
  const Real* curvatures_;
  const Real* gradient_;
  Real* far_;
  Real* x_;
  Real* ahead_;
  std::array<Real*, 3> dual_{};
  std::vector<Real> zeros_;
  std::vector<Real> squares_;
  std::vector<Real> lower_;
  std::vector<Real> upper_;
};

void run_proximal(const Grid& grid, Range rows, const ProximalStep& step, View curvatures,
                  View gradient, MutableView scratch, const Iterates& iterates) {
  with_real(gradient.precision, [&]<class Real>(Real /*zero*/) HWY_ATTR {
    if (grid.planes > 1)
      return ProximalLines<Real, true>(grid, rows, step, curvatures, gradient, scratch, iterates)
          .run();
    ProximalLines<Real, false>(grid, rows, step, curvatures, gradient, scratch, iterates).run();
  });
}

/// For grey pixels that all have a next one in their line.
void run_variation(View pixels, std::size_t down, std::size_t back, double rounding,
                   Variation& sums) {
  pixels.visit([&]<class Real>(std::span<const Real> line) HWY_ATTR {
    // In double precision, so that the squares stay in range in any unit.
    std::array<std::array<double, 16>, 3> parts{};
    for_each_vector<double>(line.size(), [&](auto d, std::size_t k) HWY_ATTR {
      const auto at = [&](std::size_t offset)
                          HWY_ATTR { return load_as_double(d, line.data() + k + offset); };
      auto square = hn::Zero(d);
      for (const std::size_t distance : {std::size_t{1}, down, back}) {
        const auto step = hn::Sub(at(distance), at(0));
        square = hn::MulAdd(step, step, square);
      }
      const auto length = hn::Sqrt(square);
      const auto rounded = hn::IfThenElse(hn::Lt(length, hn::Set(d, rounding)),
                                          hn::Mul(square, hn::Set(d, 1 / (2 * rounding))),
                                          hn::Sub(length, hn::Set(d, rounding / 2)));
      const std::array terms{length, rounded, square};
      for (std::size_t j = 0; j < 3; ++j)
        hn::StoreU(hn::Add(terms[j], hn::LoadU(d, parts[j].data())), d, parts[j].data());
    });
    const auto total = [&](std::size_t j) { return std::reduce(parts[j].begin(), parts[j].end()); };
    sums.add({total(0), total(1), total(2)});
  });
}

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace psgd {

HWY_EXPORT(run_proximal);
HWY_EXPORT(run_variation);

void take_proximal_step(const Grid& grid, Range rows, const ProximalStep& step, View curvatures,
                        View gradient, MutableView scratch, const Iterates& iterates) {
  HWY_DYNAMIC_DISPATCH(run_proximal)(grid, rows, step, curvatures, gradient, scratch, iterates);
}

void take_multiplicative_step(const Region& values, double momentum, View sensitivities,
                              View gradient, const Iterates& iterates) {
  iterates.x.visit([&]<class Real>(std::span<Real> x) {
    const std::span<Real> ahead = iterates.ahead.as<Real>();
    const std::span<const Real> slopes = gradient.as<Real>();
    const std::span<const Real> seen = sensitivities.as<Real>();
    // Dark pixels fall geometrically, and numbers near the end of their range are slow.
    const Real least = std::sqrt(std::numeric_limits<Real>::min());
    for (const Range& range : values) {
      for (std::size_t k = range.begin; k < range.end; ++k) {
        const Real next = std::max(ahead[k] * (1 - slopes[k] / seen[k]), least);
        // A pixel that reached zero could never return.
        ahead[k] = std::max(next + static_cast<Real>(momentum) * (next - x[k]), next / 2);
        x[k] = next;
      }
    }
  });
}

Variation variation_of(const Grid& grid, Range rows, std::size_t end, View x, double rounding) {
  Variation sums;
  const auto add_pixel = [&](const auto* pixel, const std::array<std::size_t, 3>& distances) {
    double square = 0;
    for (std::size_t k = 0; k < grid.channels; ++k) {
      for (const std::size_t distance : distances)
        square += std::pow(static_cast<double>(pixel[k + distance] - pixel[k]), 2);
    }
    const double length = std::sqrt(square);
    sums.add({length, length < rounding ? square / (2 * rounding) : length - rounding / 2, square});
  };
  x.visit([&](auto values) {
    for (std::size_t plane = 0; plane < grid.planes; ++plane) {
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        // To the next neighbours, or zero at an edge.
        const std::size_t down = row + 1 < end ? grid.row_stride() : 0;
        const std::size_t back = plane + 1 < grid.planes ? grid.plane_stride() : 0;
        const auto* pixel = &values[plane * grid.plane_stride() + row * grid.row_stride()];
        std::size_t column = 0;
        if (grid.channels == 1) {
          column = grid.columns - 1;
          HWY_DYNAMIC_DISPATCH(run_variation)
          (view_of(std::span(pixel, column)), down, back, rounding, sums);
        }
        for (pixel += column; column < grid.columns; ++column, pixel += grid.channels)
          add_pixel(pixel, {column + 1 < grid.columns ? grid.channels : 0, down, back});
      }
    }
  });
  return sums;
}

}  // namespace psgd
#endif
