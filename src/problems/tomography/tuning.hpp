#pragma once

#include "problem/draft.hpp"
#include "tomography/tomography.hpp"

namespace psgd {

/// Completes the defaults, and returns the frequency of the ramp that suits them. `misfit` is the
/// noise and the model's error as a part of the data's norm.
std::optional<double> tune_tomography(const TomographyShard& shard, double misfit,
                                      std::optional<PriorTraits> prior, Defaults& defaults);

}  // namespace psgd
