#include "projection/compass.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "numerics/statistics.hpp"

namespace psgd {
namespace {

double within_turn(double angle) { return angle - full_turn * std::floor(angle / full_turn); }

/// Views closer than this are one view taken twice.
constexpr double same = 1e-3 * degree;

}  // namespace

Compass::Compass(const std::vector<double>& angles) : order(angles.size()) {
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t view) { return within_turn(angles[view]); });
  std::vector<double> gaps;
  for (std::size_t k = 0; k < order.size(); ++k) {
    const double before = within_turn(angles[order[(k + order.size() - 1) % order.size()]]);
    gaps.push_back(within_turn(angles[order[k]]) - before + (k == 0 ? full_turn : 0));
  }
  const auto widest = std::ranges::max_element(gaps);
  const double opening = *widest;
  std::rotate(order.begin(), order.begin() + (widest - gaps.begin()), order.end());
  gaps.erase(widest);
  std::erase_if(gaps, [](double gap) { return gap < same; });
  step = gaps.empty() ? degree : median_of(gaps);
  if (opening > std::max(20 * degree, 2.5 * step)) arc_ = full_turn - opening + step;
  first_ = within_turn(angles[order.front()]);
  for (const std::size_t view : order)
    places_.push_back(within_turn(within_turn(angles[view]) - first_));
}

double Compass::place_of(double angle) const {
  const double before = is_full_turn() ? 0 : (full_turn - places_.back()) / 2;
  return within_turn(angle - first_ + before) - before;
}

std::optional<Compass::Blend> Compass::blend_for(double angle) const {
  const double place = place_of(angle);
  if (is_full_turn() && place >= places_.back())
    return Blend{order.back(), order.front(),
                 (place - places_.back()) / std::max(same, full_turn - places_.back())};
  // Further than this, the detail of a view has moved too far for a straight line.
  const double beyond = std::min(1.05 * step, 4.1 * degree);
  if (order.size() < 2 || place < -beyond || place > places_.back() + beyond) return std::nullopt;
  const std::size_t after = std::clamp<std::size_t>(
      std::ranges::upper_bound(places_, place) - places_.begin(), 1, order.size() - 1);
  const double gap = places_[after] - places_[after - 1];
  return Blend{order[after - 1], order[after],
               std::clamp((place - places_[after - 1]) / std::max(same, gap), -1.05, 2.05)};
}

std::vector<double> Compass::widths() const {
  const double around = is_full_turn() ? full_turn - places_.back() : step;
  std::vector<double> found(order.size());
  for (std::size_t k = 0; k < order.size(); ++k) {
    found[order[k]] = ((k > 0 ? places_[k] - places_[k - 1] : around) +
                       (k + 1 < order.size() ? places_[k + 1] - places_[k] : around)) /
                      2;
  }
  return found;
}

double Compass::coverage(double angle) const {
  if (is_full_turn()) return 1;
  const double place = place_of(angle) + step / 2;
  return smooth_step(std::min(place, arc_ - place) / (15 * degree));
}

}  // namespace psgd
