#include "problem/differences.hpp"

#include <cfloat>
#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {

Differences::Differences(const Description& description, std::span<double> point,
                         std::span<const double> centre, Function function, Precision precision)
    : description_(description),
      point_(point),
      centre_(centre),
      function_(std::move(function)),
      coarseness_(precision == Precision::f32 ? std::cbrt(FLT_EPSILON / DBL_EPSILON) : 1),
      above_(centre.size()),
      below_(centre.size()) {}

// The width is the cube root of the rounding, times the unknown's size. It grows while rounding
// would drown the difference, as it does for an unknown near zero. It shrinks while the model bends
// within it, as it does for a date.
std::span<const double> Differences::column(std::size_t k) {
  const Bounds bounds = description_.bounds_of(k);
  const double own = point_[k];
  const double widest = 1e-4 * coarseness_ * std::max(1.0, std::abs(own));
  const double least_change = 1e-16 * coarseness_ * coarseness_ * coarseness_;
  double width = own != 0 ? 6e-6 * coarseness_ * std::abs(own) : 1e-12;
  for (bool may_grow = true;;) {
    const double high = sample(k, std::min(own + width, bounds.upper), above_);
    const double low = sample(k, std::max(own - width, bounds.lower), below_);
    if (high == low && bounds.lower < bounds.upper && width > 1e-300) return {};
    const bool is_central = high == own + width && low == own - width;
    if (is_central && width > 1e-12 * std::abs(own) && own != 0 && bends()) {
      width /= 30;
      may_grow = false;
      continue;
    }
    subtract(view_of(above_), view_of(below_), view_of(above_));
    const double change = squared_norm(view_of(above_));
    if (may_grow && change < least_change * squared_norm(view_of(below_)) &&
        100 * width <= widest) {
      width *= 100;
      continue;
    }
    scale(view_of(above_), high > low ? 1 / (high - low) : 0);
    return above_;
  }
}

// The width is the square root of the rounding. A change that keeps under four digits is lost in
// that, and one of over 10⁻⁴ of the values may have met a bend.
std::span<const double> Differences::rough_column(std::size_t k) {
  const double own = point_[k];
  const double place = own + 1.5e-8 * std::abs(own);
  if (coarseness_ != 1 || place == own || place > description_.bounds_of(k).upper ||
      sample(k, place, above_) == own)
    return column(k);
  subtract(view_of(above_), view_of(centre_), view_of(above_));
  const double change = squared_norm(view_of(above_)) / squared_norm(view_of(centre_));
  if (!(change > 1e-24 && change < 1e-8)) return column(k);
  scale(view_of(above_), 1 / (place - own));
  return above_;
}

/// Whether the second difference is over 1% of the first, and beyond a model's own rounding.
bool Differences::bends() const {
  double second = 0;
  for (std::size_t v = 0; v < centre_.size(); ++v)
    second += std::pow(above_[v] + below_[v] - 2 * centre_[v], 2);
  return second > 1e-4 * squared_distance(view_of(above_), view_of(below_)) +
                      1e-10 * squared_norm(view_of(centre_));
}

/// The values with unknown k at `place`, or unmoved where the model fails there. Returns where it
/// was.
double Differences::sample(std::size_t k, double place, std::vector<double>& out) {
  const double own = std::exchange(point_[k], place);
  const bool is_sound = function_(out) && std::isfinite(squared_norm(view_of(out)));
  point_[k] = own;
  if (is_sound) return place;
  std::ranges::copy(centre_, out.begin());
  return own;
}

}  // namespace psgd
