#include "deblur/kernel.hpp"

#include <cmath>

#include "arrays/array_source.hpp"
#include "base/text.hpp"
#include "numerics/convolution.hpp"

namespace psgd {
namespace {

/// The sum of the absolute weights at each index of an axis.
std::vector<double> profile_of(const Array& kernel, std::size_t axis) {
  std::vector<double> profile(kernel.shape[axis]);
  const std::span<const double> weights = kernel.values.as<double>();
  for (std::size_t k = 0; k < weights.size(); ++k)
    profile[axis == 0 ? k / kernel.shape[1] : k % kernel.shape[1]] += std::abs(weights[k]);
  return profile;
}

/// FFT codes keep the centre at index 0, so the mass lies at both ends and hardly any between.
bool wraps_around(const std::vector<double>& profile) {
  const std::size_t size = profile.size();
  const double peak = std::ranges::max(profile);
  double middle = 0;
  for (std::size_t k = size / 3; k < size - size / 3; ++k) middle = std::max(middle, profile[k]);
  // Noise in a measured kernel stays below a hundredth of its peak.
  return std::min(profile.front(), profile.back()) > std::max(0.01 * peak, 2 * middle);
}

/// Moves index 0 to the centre, and leaves out the margin that holds only rounding.
Array centred(const Array& kernel) {
  Shape reach(2);
  for (const std::size_t axis : {0, 1}) {
    const std::vector<double> profile = profile_of(kernel, axis);
    const double least = 1e-9 * std::ranges::max(profile);
    for (std::size_t k = 1; 2 * k < profile.size(); ++k) {
      if (std::max(profile[k], profile[profile.size() - k]) > least) reach[axis] = k;
    }
  }
  const Shape shape{2 * reach[0] + 1, 2 * reach[1] + 1};
  Array moved{shape, Vector(Precision::f64, element_count(shape))};
  for (std::size_t k = 0; k < moved.values.size(); ++k) {
    const std::size_t row = (k / shape[1] + kernel.shape[0] - reach[0]) % kernel.shape[0];
    const std::size_t column = (k % shape[1] + kernel.shape[1] - reach[1]) % kernel.shape[1];
    moved.values.as<double>()[k] = kernel.values.as<double>()[row * kernel.shape[1] + column];
  }
  return moved;
}

}  // namespace

Array read_kernel(const DeblurOptions& options, const Shape& image,
                  std::vector<std::string>& notes) {
  const auto require_fit = [&](double rows, double columns) {
    if (rows <= static_cast<double>(image[0]) && columns <= static_cast<double>(image[1])) return;
    throw options.error_at(
        "problem.psf",
        fmt::format(
            "the kernel of {:.0f} x {:.0f} is larger than the image of {} x {}; use a smaller one",
            rows, columns, image[0], image[1]));
  };
  if (const auto width = options.gaussian) {
    constexpr double reach = 4;
    const double size = 2 * std::round(reach * *width) + 1;
    require_fit(size, size);
    return outer_product(gaussian_taps(*width, reach), gaussian_taps(*width, reach));
  }
  const auto file = open_array(*options.psf);
  Shape shape = file->shape;
  if (shape.size() < 2) shape.insert(shape.begin(), 2 - shape.size(), 1);
  if (shape.size() > 2 || element_count(shape) == 0)
    throw input_error("{}: has the shape {}, but a kernel is one grey image", file->label,
                      format_shape(shape));
  require_fit(static_cast<double>(shape[0]), static_cast<double>(shape[1]));
  Array kernel{shape, file->read_finite(Precision::f64)};
  if (wraps_around(profile_of(kernel, 0)) || wraps_around(profile_of(kernel, 1))) {
    const std::span<const double> stored = kernel.values.as<double>();
    // A small kernel may also be that of a double image, or of shake that rests at both ends.
    if (shape[0] == image[0] && shape[1] == image[1]) {
      kernel = centred(kernel);
      notes.emplace_back(
          "the kernel wraps around its corners, as FFT codes store it, so it is centred");
    } else if (stored[0] >= std::ranges::max(stored)) {
      throw input_error(
          "{}: the kernel's peak is in its corner, and its mass wraps around the edges, as FFT "
          "codes store it; centre "
          "it with fftshift, or if it is meant so, put a border of zeros around it",
          file->label);
    }
  }
  const std::span<const double> weights = kernel.values.as<double>();
  const double sum = std::reduce(weights.begin(), weights.end());
  if (std::abs(sum) <= 1e-9 * std::sqrt(squared_norm(kernel.values)))
    throw input_error("{}: the kernel is zero, or sums to zero; a blur sums to a positive number",
                      file->label);
  scale(kernel.values, 1 / sum);
  return kernel;
}

}  // namespace psgd
