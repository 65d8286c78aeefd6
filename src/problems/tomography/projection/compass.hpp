#pragma once

#include <algorithm>
#include <numbers>
#include <optional>
#include <vector>

namespace psgd {

constexpr double full_turn = 2 * std::numbers::pi;
constexpr double degree = full_turn / 360;

/// Views over less than this leave directions unseen, even in parallel beams.
constexpr double least_whole_arc = 170 * degree;

/// Rises from 0 at 0 to 1 at 1, with no slope at either.
inline double smooth_step(double place) {
  const double inside = std::clamp(place, 0.0, 1.0);
  return inside * inside * (3 - 2 * inside);
}

/// The views by their angle within a turn. They cover all of it, or one arc.
class Compass {
 public:
  explicit Compass(const std::vector<double>& angles);

  std::vector<std::size_t> order;  ///< the views along the arc
  double step = 0;                 ///< the usual angle between neighbours

  [[nodiscard]] bool is_full_turn() const { return arc_ == full_turn; }
  /// From half a step before the first view to half a step beyond the last.
  [[nodiscard]] double arc() const { return arc_; }

  /// A view at any angle is about `first` + `part` × (`second` − `first`).
  struct Blend {
    std::size_t first;
    std::size_t second;
    double part;
  };
  /// Up to a step beyond the arc, if that is small.
  [[nodiscard]] std::optional<Blend> blend_for(double angle) const;

  /// The angle that each view stands for.
  [[nodiscard]] std::vector<double> widths() const;
  /// 1 within the arc, falling smoothly to 0 at its ends.
  [[nodiscard]] double coverage(double angle) const;

 private:
  /// From the first view, with the opening's middle as the cut.
  [[nodiscard]] double place_of(double angle) const;

  double first_ = 0;
  double arc_ = full_turn;
  std::vector<double> places_;  ///< in the order
};

}  // namespace psgd
