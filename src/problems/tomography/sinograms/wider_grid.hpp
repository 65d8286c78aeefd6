#pragma once

#include "sinograms/sinogram.hpp"

namespace psgd {

/// The width, in pixels, of a grid that holds all of the object. It is the geometry's own if that
/// does.
std::size_t grid_for_object(const Sinogram& whole, const Geometry& geometry, Bounds bounds);

}  // namespace psgd
