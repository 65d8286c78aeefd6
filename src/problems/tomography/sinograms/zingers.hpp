#pragma once

#include "projection/compass.hpp"
#include "sinograms/sinogram.hpp"

namespace psgd {

/// The places of spots, up to three detectors wide, that are too bright in a single view: a photon
/// or a cosmic ray hit the camera itself. It may have gaps.
std::vector<std::size_t> find_zingers(const Sinogram& brightness, const Compass& compass);

}  // namespace psgd
