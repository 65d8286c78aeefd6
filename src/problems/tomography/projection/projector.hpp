#pragma once

#include <span>

#include "projection/canvas.hpp"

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

  void project(std::size_t view, std::span<double> out);
  /// Adds A* w to the slice.
  void back_project(std::size_t view, std::span<const double> w);

  /// Whether every view is narrow, so that the vector kernels serve, and `gradient_square`
  /// exists.
  [[nodiscard]] bool is_vectorised() const { return is_vectorised_; }
  double gradient_square(std::size_t view, std::span<const double> w);
  /// Subtracts `length` A* w. Returns the squared distance that was clipped away.
  double descend(std::size_t view, std::span<const double> w, double length, Bounds bounds);

 private:
  const Beam& beam_of(std::size_t view);
  /// Calls `action(detector, pixel, weight)` ray by ray, each through the lines that suit it.
  template <class Real, class Action>
  void trace(std::size_t view, Action&& action);

  Geometry geometry_;
  Canvas canvas_;
  std::size_t beam_view_ = 0;
  Beam beam_;
  bool is_vectorised_ = true;
};

}  // namespace psgd
