#pragma once

#include "options/job.hpp"
#include "problem/description.hpp"
#include "tomography/geometry.hpp"

namespace psgd {

/// Completes `defaults` once the misfit is known, and returns the frequency of the ramp weight.
/// `misfit` is the norm of noise and model error over that of the data.
std::optional<double> tune_tomography(Job& job, const Geometry& scan, double misfit,
                                      Defaults& defaults);

}  // namespace psgd
