#pragma once

#include "projection/columns.hpp"
#include "projection/cone.hpp"

namespace psgd {

/// Joseph's projector and its exact adjoint for a band of a cone's detector rows, on the slab that
/// their rays cross. A vector holds neighbouring rows, and it takes several views a pass.
class ConeProjector {
 public:
  ConeProjector(Geometry fan, Cone cone, Range rows, Precision precision);

  // These take the whole volume, and touch only the slab.
  void load(View volume);
  void store(MutableView volume);
  void add_to(MutableView volume);
  void clear() { fill(columns_.storage, 0); }

  // Values are by view, row of the band and detector.
  void project(std::span<const std::size_t> views, std::span<double> out);
  /// Adds A* w to the slab, which may then be projected only after `load` or `clip`.
  void back_project(std::span<const std::size_t> views, std::span<const double> w);

  /// Returns the squared distance that was clipped away.
  double clip(Bounds bounds) { return columns_.tidy(slab_.size(), bounds); }

  [[nodiscard]] Range rows() const { return rows_; }

  /// What the kernels need: the ray of the band's k-th row crosses a line at the place
  /// `orbit + (first_row + k) spacing` of a pixel's column, where the spacing is that line's.
  struct Band {
    double orbit;
    double first_row;
    std::size_t rows;
    std::size_t slices;
    /// Of the values of one ray in the plane; they begin at `lead`, and have zeros around them.
    std::size_t stride;
    std::size_t lead;
  };

 private:
  template <class Values, class Action>
  void pair_values(Values values, std::size_t views, Action&& action);
  template <class Volume>
  [[nodiscard]] std::vector<Volume> slices_in(Volume volume) const;

  Geometry fan_;
  Range rows_;
  Range slab_;
  Band band_;
  std::vector<double> slants_;
  Columns columns_;
  Vector rays_;
};

}  // namespace psgd
