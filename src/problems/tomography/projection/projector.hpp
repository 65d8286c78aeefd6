#pragma once

#include <map>
#include <optional>
#include <span>

#include "projection/canvas.hpp"
#include "projection/gram.hpp"
#include "projection/stack_projector.hpp"

namespace psgd {

/// Joseph's projector and its exact adjoint, on one slice that it holds between calls.
class Projector {
 public:
  Projector(Geometry scan_geometry, Precision precision);

  /// For the next slice of a stack whose axis is tilted.
  void set_center(double center);

  void load(View slice);
  void clear();
  void store(MutableView slice);
  void add_to(MutableView slice);

  /// Views of one kind are cheapest one after another.
  [[nodiscard]] bool uses_columns(std::size_t view) const;
  /// Whether each view's rays all cross the same lines. A wide fan's do not.
  [[nodiscard]] bool is_narrow() const { return !wide_; }

  void project(std::size_t view, std::span<double> out);
  /// Adds A* w to the slice.
  void back_project(std::size_t view, std::span<const double> w);
  /// ‖A* w‖², whatever slice it holds.
  double gradient_square(std::size_t view, std::span<const double> w);
  /// Subtracts `length` A* w. Returns the squared distance that was clipped away.
  double descend(std::size_t view, std::span<const double> w, double length, Bounds bounds);

 private:
  const Beam& beam_of(std::size_t view);

  Geometry geometry_;
  Canvas canvas_;
  std::size_t beam_view_ = 0;
  Beam beam_;
  std::map<std::size_t, Gram> grams_;  ///< by view

  /// In place of the canvas.
  std::optional<StackProjector> wide_;
  std::optional<StackProjector> wide_gradient_;
  Vector gradient_;
};

}  // namespace psgd
