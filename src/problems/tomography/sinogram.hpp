#pragma once

#include <optional>
#include <vector>

#include "tomography/geometry.hpp"

// What can be read off the data of one slice: view × detector, with not-a-number for values that
// are left out.
namespace psgd {

using Sinogram = std::vector<double>;

/// Interpolates the values that are left out along the detector; a view with none left is zeros.
Sinogram filled(Sinogram sinogram, std::size_t detectors);

/// Whether the margins are brighter than the object, as before the logarithm.
bool looks_like_transmission(const Sinogram& whole, std::size_t detectors);

/// The rotation axis in detector pixels; nothing if the data cannot tell.
std::optional<double> find_center(const Sinogram& whole, const Geometry& geometry);

/// The mean variance of one value.
double noise_variance(const Sinogram& sinogram, const Geometry& geometry);

/// The power at the finest detail along the detector, as the variance of white noise with that
/// power.
double finest_power(const Sinogram& sinogram, std::size_t detectors);

}  // namespace psgd
