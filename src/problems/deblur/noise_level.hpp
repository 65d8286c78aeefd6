#pragma once

#include <vector>

#include "base/collective.hpp"
#include "deblur/deblur.hpp"

// At the frequencies that the kernel removes, a blurred image holds only noise.
namespace psgd {

/// Whether no frequencies are free of the image.
bool hardly_blurs(const Array& kernel);

/// The standard deviation of one value.
double noise_level(const DeblurShard& shard, Collective& collective);

/// From small blocks all over the image, the same on every rank.
std::vector<NoiseReading> noise_readings(const DeblurShard& shard, Collective& collective);

}  // namespace psgd
