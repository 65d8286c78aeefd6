#pragma once

#include "problem/draft.hpp"
#include "projection/geometry.hpp"

namespace psgd {

/// Completes the problem's defaults once its noise is known, and returns the frequency of the ramp
/// that suits it.
std::optional<double> tune_tomography(const Geometry& scan, std::optional<PriorTraits> prior,
                                      Problem& problem);

}  // namespace psgd
