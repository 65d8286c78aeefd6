#pragma once

#include "sinograms/sinogram.hpp"

namespace psgd {

/// Filtered back-projection with Shepp and Logan's filter, for any angles and any centre.
Vector filtered_back_projection(const Sinogram& whole, const Geometry& geometry);

}  // namespace psgd
