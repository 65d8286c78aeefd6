#include "deblur/kernel.hpp"

#include <array>
#include <cmath>

#include "arrays/array_source.hpp"
#include "base/text.hpp"
#include "numerics/convolution.hpp"

namespace psgd {
namespace {

/// Below this part of the peak, a weight is only rounding.
constexpr double negligible = 1e-9;

std::array<std::size_t, 3> indices_of(std::size_t k, const Shape& shape) {
  return {k / (shape[1] * shape[2]), k / shape[2] % shape[1], k % shape[2]};
}

/// The sum of the absolute weights at each index of an axis.
std::vector<double> profile_of(const Array& kernel, std::size_t axis) {
  std::vector<double> profile(kernel.shape[axis]);
  const std::span<const double> weights = kernel.values.as<double>();
  for (std::size_t k = 0; k < weights.size(); ++k)
    profile[indices_of(k, kernel.shape).at(axis)] += std::abs(weights[k]);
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

/// For each axis, `keep` picks a range from which of its indices hold more than rounding. It goes
/// on at index 0 beyond the edge.
Array part_of(const Array& kernel, Range (*keep)(const std::vector<bool>& is_used)) {
  Box box;
  for (const std::size_t axis : {0, 1, 2}) {
    const std::vector<double> profile = profile_of(kernel, axis);
    const double least = negligible * std::ranges::max(profile);
    std::vector<bool> is_used(profile.size());
    for (std::size_t k = 0; k < profile.size(); ++k) is_used[k] = profile[k] > least;
    box.push_back(keep(is_used));
  }
  const Shape shape = shape_of(box);
  Array part{shape, Vector(Precision::f64, element_count(shape))};
  for (std::size_t k = 0; k < part.values.size(); ++k) {
    std::size_t at = 0;
    for (std::size_t axis = 0; axis < 3; ++axis)
      at = at * kernel.shape[axis] +
           (box[axis].begin + indices_of(k, shape).at(axis)) % kernel.shape[axis];
    part.values.as<double>()[k] = kernel.values.as<double>()[at];
  }
  return part;
}

/// Moves index 0 to the centre, and leaves out the margin that holds only rounding.
Range centred(const std::vector<bool>& is_used) {
  const std::size_t size = is_used.size();
  std::size_t reach = 0;
  for (std::size_t k = 1; 2 * k < size; ++k) {
    if (is_used[k] || is_used[size - k]) reach = k;
  }
  return {size - reach, size + reach + 1};
}

/// Leaves out an empty margin, equally on both sides so that the centre stays.
Range trimmed(const std::vector<bool>& is_used) {
  Range kept{0, is_used.size()};
  while (kept.size() > 2 && !is_used[kept.begin] && !is_used[kept.end - 1])
    kept = {kept.begin + 1, kept.end - 1};
  return kept;
}

Shape shape_of_kernel(const ArraySource& file, const Shape& image) {
  Shape shape = file.shape;
  if (shape.size() < 3) shape.insert(shape.begin(), 3 - shape.size(), 1);
  if (shape.size() == 3 && element_count(shape) > 0 && (shape[0] == 1 || image[0] > 1))
    return shape;
  throw input_error(
      "{}: has the shape {}, but a kernel is one grey image or, for a stack, a grey stack",
      file.label, format_shape(file.shape));
}

}  // namespace

Array read_kernel(const DeblurOptions& options, ArraySource* file, const Shape& image,
                  std::vector<std::string>& notes) {
  const auto require_fit = [&](const std::vector<double>& sizes) {
    const auto own = image.begin() + 3 - std::ssize(sizes);
    if (std::equal(sizes.begin(), sizes.end(), own,
                   [](double size, std::size_t most) { return size <= static_cast<double>(most); }))
      return;
    throw options.error_at(
        "problem.psf",
        fmt::format("the kernel of {:.0f} is larger than the image of {}; use a smaller one",
                    fmt::join(sizes, " x "), fmt::join(own, image.begin() + 3, " x ")));
  };
  if (const auto width = options.gaussian) {
    constexpr double reach = 4;
    require_fit(std::vector(2, 2 * std::round(reach * *width) + 1));
    Array kernel = outer_product(gaussian_taps(*width, reach), gaussian_taps(*width, reach));
    kernel.shape.insert(kernel.shape.begin(), 1);
    return kernel;
  }
  const Shape shape = shape_of_kernel(*file, image);
  require_fit({shape.begin() + (shape[0] == 1 ? 1 : 0), shape.end()});
  Array kernel{shape, file->read_finite(Precision::f64)};
  if (std::ranges::any_of(std::array{0, 1, 2}, [&](std::size_t axis) {
        return wraps_around(profile_of(kernel, axis));
      })) {
    const std::span<const double> stored = kernel.values.as<double>();
    // A small kernel may also be that of a double image, or of shake that rests at both ends.
    if ((shape[0] == 1 || shape[0] == image[0]) && shape[1] == image[1] && shape[2] == image[2]) {
      kernel = part_of(kernel, centred);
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
  // Beyond an open boundary each row of the kernel costs one of unknowns.
  if (options.boundary == Boundary::open) kernel = part_of(kernel, trimmed);
  const std::span<const double> weights = kernel.values.as<double>();
  const double sum = std::reduce(weights.begin(), weights.end());
  if (std::abs(sum) <= 1e-9 * std::sqrt(squared_norm(kernel.values)))
    throw input_error("{}: the kernel is zero, or sums to zero; a blur sums to a positive number",
                      file->label);
  scale(kernel.values, 1 / sum);
  return kernel;
}

}  // namespace psgd
