#pragma once

#include "sinograms/sinogram.hpp"

// Single detectors that stand out. A cylinder about the axis makes stripes too, but always two,
// mirrored about the axis; a detector's fault has no such twin.
namespace psgd {

/// Those whose error changes from view to view, so that no offset can mend them.
std::vector<std::size_t> erratic_detectors(const Sinogram& whole, double center);

/// Takes out of `sectors`, and returns for each detector, the offset by which it stands out in all
/// of them, or zero. `scatter` is the deviation of the other detectors' offsets, with their noise.
std::vector<double> take_lone_stripes(Sinogram& sectors, double center, double scatter);

/// The deviation of offsets that all detectors have, each its own; zero if it may be chance.
double offset_deviation(const Sinogram& sectors, double center);

}  // namespace psgd
