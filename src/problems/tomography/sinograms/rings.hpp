#pragma once

#include "sinograms/sinogram.hpp"

namespace psgd {

/// What a detector adds to every view, and so turns into a ring. Zeros if the scan shows none.
std::vector<double> ring_offsets(const Sinogram& whole, const Geometry& geometry);

}  // namespace psgd
