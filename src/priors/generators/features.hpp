#pragma once

#include <vector>

#include "generators/conv3.hpp"

// The U-net's operations between its convolutions, each with its adjoint. `fine` describes the
// larger of the two sides.
namespace psgd {

/// coarse = the mean of each 2 × 2 square
void pool(const Features& fine, View in, MutableView coarse);
/// out += pool* coarse
void add_pool_adjoint(const Features& fine, View coarse, MutableView out);

/// Bilinear, to twice the size.
void enlarge(const Features& fine, View coarse, MutableView out);
void enlarge_adjoint(const Features& fine, View in, MutableView coarse);

/// Gives each channel mean 0 and variance 1 over the image, in place, and returns the factors.
/// Then out = leaky ReLU(values + bias).
std::vector<double> normalise_and_activate(const Features& features, MutableView values,
                                           const std::vector<double>& bias, MutableView out);
/// Turns the gradient of that output into the gradient of the values, in place, and returns the
/// gradient of the bias.
std::vector<double> pull_back_activation(const Features& features, View normalised,
                                         const std::vector<double>& bias,
                                         const std::vector<double>& factors, MutableView gradient);

}  // namespace psgd
