#pragma once

#include "sinograms/drift.hpp"

namespace psgd {

/// The views of a slice that have any value, with their other gaps filled.
struct UsableViews {
  UsableViews(const Sinogram& sinogram, Geometry of_all);

  Sinogram whole;
  Geometry geometry;
  std::vector<std::size_t> views;  ///< their numbers among all; if none has a value, all
};

/// Leaves out the views of a transmission in which the beam was off.
void leave_out_dark_views(Sinogram& transmission);

/// Leaves out up to a few views in a row that have lost most of the object, or show far too much,
/// as a flat among the views does. `drift` is that of the usable views. Returns whether any did.
bool leave_out_stray_views(const UsableViews& usable, const std::optional<Drift>& drift,
                           Sinogram& attenuation);

}  // namespace psgd
