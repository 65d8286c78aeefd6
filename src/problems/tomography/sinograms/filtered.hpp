#pragma once

#include "projection/cone.hpp"
#include "sinograms/sinogram.hpp"

namespace psgd {

/// Filtered back-projection with Shepp and Logan's filter, for any angles and any centre.
Vector filtered_back_projection(const Sinogram& whole, const Geometry& geometry);

/// The same for a cone (Feldkamp, Davis and Kress, 1984): the slice that `row` sees at the axis.
Vector feldkamp_slice(const std::vector<Sinogram>& rows, const Geometry& geometry, const Cone& cone,
                      double row);

}  // namespace psgd
