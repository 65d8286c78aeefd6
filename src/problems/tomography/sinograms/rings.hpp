#pragma once

#include "sinograms/sinogram.hpp"

namespace psgd {

struct Rings {
  /// What each detector added to every view; zeros if the scan shows none.
  std::vector<double> offsets;
  std::size_t erratic_detectors = 0;  ///< that are left out
};

/// Takes out of a sinogram, which may have gaps, what would turn into rings.
Rings remove_rings(Sinogram& sinogram, const Geometry& geometry);

}  // namespace psgd
