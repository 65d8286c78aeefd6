#pragma once

#include "projection/columns.hpp"
#include "projection/geometry.hpp"

namespace psgd {

/// Joseph's projector and its exact adjoint for any beam, on a few slices with one geometry. It
/// takes several views a pass. A slice's result is the same, bit for bit, whatever its company.
class StackProjector {
 public:
  /// They fill a cache line, and the widest vector.
  static constexpr std::size_t most_slices = 16;
  /// With fewer, `Projector` is faster.
  static constexpr std::size_t fewest_slices = 4;

  /// `is_narrow` as `Projector` says.
  StackProjector(Geometry scan_geometry, bool is_narrow, Precision precision)
      : geometry(std::move(scan_geometry)), is_narrow_(is_narrow), precision_(precision) {}

  Geometry geometry;  ///< its centre may change between calls

  void load(std::span<const View> slices);
  /// Holds so many slices of zeros.
  void clear(std::size_t slices);
  void store(std::span<const MutableView> slices) { columns_.store(slices); }
  void add_to(std::span<const MutableView> slices) { columns_.add_to(slices); }

  // Values are by view, slice and detector.
  void project(std::span<const std::size_t> views, std::span<double> out);
  /// slices ← clip(slices + A* w). Returns the squared distance that was clipped away, for which
  /// the bounds must allow zero.
  double back_project(std::span<const std::size_t> views, std::span<const double> w,
                      Bounds bounds = {});

 private:
  void make_room(std::size_t slices);
  /// Calls `action(value, ray_value)` for each value, and its place among the interleaved ones.
  template <class Values, class Action>
  void pair_values(Values values, std::size_t views, Action&& action);

  bool is_narrow_;
  Precision precision_;
  std::size_t slices_ = 0;
  Columns columns_;
  Vector rays_;  ///< interleaved like the pixels
};

}  // namespace psgd
