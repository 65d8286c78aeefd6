#pragma once

#include "projection/compass.hpp"
#include "sinograms/center.hpp"
#include "sinograms/drift.hpp"
#include "sinograms/rings.hpp"
#include "tomography/scan.hpp"
#include "tomography/views.hpp"

namespace psgd {

/// Turns the files of a scan into corrected attenuation. Each slice is corrected whole, also by a
/// rank that keeps only some of its views, so the result does not depend on the ranks. All of them
/// construct it, and call `centers` (unless the axis is a pilot's), `finish` and `report`, in this
/// order.
class Cleaning {
 public:
  /// Reads this rank's slices, and corrects what needs no geometry: zingers and drift.
  Cleaning(const Scan& scan, const TomographyOptions& options, const Geometry& geometry,
           Views& views, Collective& collective, const std::optional<Drift>& usual_drift);

  /// That of a slice without margins: the given one, or else the mean of the others, if any.
  [[nodiscard]] const std::optional<Drift>& usual_drift() const { return usual_drift_; }
  /// From the first slice that shows some of the object to the last.
  [[nodiscard]] Range shadowed() const;

  [[nodiscard]] double strength(std::size_t slice) const { return strengths_[slice]; }
  /// The slice that shows most of the object.
  [[nodiscard]] std::size_t strongest_slice(Range among) const;
  /// Those with the deepest shadow at the first detector, and at the last.
  [[nodiscard]] std::set<std::size_t> widest_slices() const;
  /// The centres of a few slices from across the stack, where they can be told.
  [[nodiscard]] std::vector<SliceCenter> centers(Range among);
  /// Removes the rings, and fills the views.
  void finish(const AxisLine& axis);
  /// Adds notes, warnings and facts. Returns what was removed from the middle slice.
  std::map<std::string, Array> report(Problem& problem);

 private:
  /// Sums over the slices that this rank answers for.
  struct Tally {
    double zingers = 0;
    double drifting_slices = 0;
    double ringed_slices = 0;
    double erratic_detectors = 0;
    double ring_square = 0;
    double largest_drift = 0;
  };

  [[nodiscard]] bool answers_for(std::size_t slice) const { return slice >= views_.first_answered; }
  [[nodiscard]] bool is_shown(std::size_t slice) const;
  [[nodiscard]] Sinogram stored(std::size_t slice) const;
  void store(std::size_t slice, const Sinogram& sinogram);

  void read();
  void leave_out_zingers(std::size_t slice, Sinogram& row);
  void keep(std::size_t slice, Sinogram sinogram);
  void note_shadow(std::size_t slice, const Sinogram& whole);
  void note_losses(std::size_t slice, const Sinogram& sinogram);
  void report_losses(Problem& problem);
  void remove_drift(std::size_t slice, const Drift& drift, Sinogram& sinogram);
  void find_usual_drift();
  [[nodiscard]] std::optional<Center> center_of(Sinogram sinogram) const;
  void note_rings(std::size_t slice, Rings rings);

  const Scan& scan_;
  const TomographyOptions& options_;
  Geometry geometry_;
  Views& views_;
  Collective& collective_;
  Compass compass_;

  Range own_;
  Vector slices_;
  // Of all slices.
  std::vector<double> strengths_;
  std::array<std::vector<double>, 2> edges_;

  std::vector<std::size_t> without_margins_;
  Drift drift_sum_;
  std::optional<Drift> usual_drift_;
  double with_margins_ = 0;

  Tally tally_;
  std::vector<double> losses_;  ///< for each view, the slices that lack it and have others
  std::vector<std::size_t> empty_slices_;
  std::map<std::string, std::vector<double>> removed_;
};

}  // namespace psgd
