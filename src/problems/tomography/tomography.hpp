#pragma once

#include "problem/evaluator.hpp"
#include "projection/cone.hpp"
#include "sinograms/center.hpp"
#include "tomography/views.hpp"

namespace psgd {

/// Low frequencies of the data norm may be weighted by a ramp, which makes different views nearly
/// orthogonal; that is what lets many workers help.
class TomographyShard final : public Shard {
 public:
  TomographyShard(Geometry own_geometry, std::optional<Cone> own_cone, AxisLine own_axis,
                  Views own_views);

  [[nodiscard]] std::size_t size() const override { return views.places.size(); }
  [[nodiscard]] std::size_t id(std::size_t i) const override {
    return views.places[i].slice * views.views + view(i);
  }
  [[nodiscard]] std::size_t values_in(std::size_t /*i*/) const override { return views.detectors; }
  void data(std::size_t i, std::span<double> out) const override;
  void weights(std::size_t i, std::span<double> out) const override;
  void touched(std::span<const std::size_t> equations, std::vector<Range>& ranges) const override;
  [[nodiscard]] std::vector<Group> groups() const override;
  [[nodiscard]] std::unique_ptr<Evaluator> evaluator() const override;

  [[nodiscard]] std::size_t view(std::size_t i) const { return views.places[i].view; }
  /// Where a slice lies in x.
  [[nodiscard]] Range extent_of(std::size_t slice) const {
    return {slice * geometry.size * geometry.size, (slice + 1) * geometry.size * geometry.size};
  }
  /// The rows of this shard that step abreast with one of them.
  [[nodiscard]] Range bunch_of(std::size_t row) const {
    return bunches_[row - views.own_slices().begin];
  }
  /// An estimate, for the matrix of all rows of a view.
  [[nodiscard]] double view_norm_square() const {
    return geometry.view_norm_square() / (cone ? std::min(1.0, geometry.ray_spacing()) : 1);
  }
  /// Zeroes the values whose data cannot be used.
  void leave_out(std::size_t i, std::span<double> values) const;
  /// Sets the gains for a ramp up to `frequency`, in cycles across the detector. Returns their
  /// mean.
  double set_ramp(double frequency);

  /// Of each value, were it a count: the inverse of the photons that it and its neighbours suggest.
  void count_variances(std::size_t i, std::span<double> out) const;

  [[nodiscard]] double center_of(std::size_t slice) const;
  [[nodiscard]] Geometry geometry_of(std::size_t slice) const;

  const Geometry geometry;  ///< but for its centre
  /// With one, what the views call slices are the detector's rows.
  const std::optional<Cone> cone;
  const AxisLine axis;
  Views views;
  /// Empty unless the values are weighted. A value's variance, over the mean of all, is
  /// `count_unit` × its count variance + that of its slice's model error.
  std::vector<double> model_variances;
  double count_unit = 0;
  std::vector<double> gains;  ///< by frequency; empty without a ramp

 private:
  void form_bunches();

  std::vector<bool> has_gaps_;  ///< for each equation
  std::vector<Range> bunches_;  ///< for each own row
};

}  // namespace psgd
