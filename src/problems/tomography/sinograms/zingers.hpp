#pragma once

#include "sinograms/sinogram.hpp"

namespace psgd {

/// The places of spots, up to three detectors wide, that are too bright in a single view: a photon
/// or a cosmic ray hit the camera itself. `order` sorts the views by angle. It may have gaps.
std::vector<std::size_t> find_zingers(const Sinogram& brightness,
                                      std::span<const std::size_t> order);

}  // namespace psgd
