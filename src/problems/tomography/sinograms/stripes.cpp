#include "sinograms/stripes.hpp"

#include <Eigen/QR>

#include "numerics/statistics.hpp"

namespace psgd {
namespace {

/// The detectors that mirror `own`, and `slack` more on each side, as far as there are any.
Range mirrored(Range own, double center, std::size_t slack, std::size_t size) {
  const auto within = [&](double place) {
    return static_cast<std::size_t>(std::clamp(std::round(place), 0.0, static_cast<double>(size)));
  };
  return {within(2 * center + 1 - static_cast<double>(own.end + slack)),
          within(2 * center + 1 - static_cast<double>(own.begin) + static_cast<double>(slack))};
}

double largest_in(const std::vector<double>& values, Range range) {
  double largest = 0;
  for (std::size_t k = range.begin; k < range.end; ++k) largest = std::max(largest, values[k]);
  return largest;
}

std::vector<double> column_medians(const Sinogram& sinogram, Range views) {
  std::vector<double> medians;
  for (std::size_t k = 0; k < sinogram.detectors; ++k) {
    const std::vector<double> column = sinogram.column(k);
    medians.push_back(median_of({column.data() + views.begin, column.data() + views.end}));
  }
  return medians;
}

/// A parabola through three detectors on each side of a gap.
class Bridge {
 public:
  static constexpr std::size_t flank = 3;

  explicit Bridge(std::size_t gap) {
    const auto size = static_cast<Eigen::Index>(gap + 2 * flank);
    Eigen::MatrixXd powers(size, 3);
    for (Eigen::Index k = 0; k < size; ++k)
      powers.row(k) << 1, static_cast<double>(k), static_cast<double>(k * k);
    Eigen::MatrixXd flanks = powers;
    flanks.middleRows(flank, static_cast<Eigen::Index>(gap)).setZero();
    residual_ = Eigen::MatrixXd::Identity(size, size) -
                powers * flanks.completeOrthogonalDecomposition().pseudoInverse();
  }

  /// Of the flanks and the gap.
  [[nodiscard]] Eigen::VectorXd deviations(const double* values) const {
    return residual_ * Eigen::Map<const Eigen::VectorXd>(values, residual_.cols());
  }

 private:
  Eigen::MatrixXd residual_;
};

}  // namespace

std::vector<std::size_t> erratic_detectors(const Sinogram& whole, double center) {
  std::vector<std::size_t> found;
  if (whole.views < 16 || whole.detectors < 16) return found;
  // The variance over the views of how far a detector lies from its two neighbours' mean.
  const Sinogram bends = convolved(whole, {-0.5, 1, -0.5});
  const std::vector<double> means = profile_of(bends);
  std::vector<double> unrest(whole.detectors);
  for (std::size_t view = 0; view < bends.views; ++view) {
    for (std::size_t k = 0; k < bends.detectors; ++k)
      unrest[k + 1] += std::pow(bends(view, k) - means[k], 2);
  }
  const std::size_t size = unrest.size();
  for (std::size_t k = 4; k + 4 < size; ++k) {
    // Each neighbour inherits a quarter, so the comparison is with those beyond them.
    const double around =
        std::max({unrest[k - 3], unrest[k + 3], std::min(unrest[k - 2], unrest[k + 2])});
    if (unrest[k] > 6 * around && unrest[k] > 0.5 * largest_in(unrest, {k - 1, k + 2}) &&
        unrest[k] > 3 * largest_in(unrest, mirrored({k, k + 1}, center, 3, size)))
      found.push_back(k);
  }
  return found;
}

std::vector<double> lone_stripes(const Sinogram& sectors, double center, double scatter) {
  const std::size_t size = sectors.detectors;
  // What all sectors share, and how far they differ.
  const Sinogram steps = convolved(sectors, {-1, 1});
  const std::vector<double> rises = column_medians(steps, {0, steps.views});
  std::vector<double> profile(size);
  std::partial_sum(rises.begin(), rises.end(), profile.begin() + 1);
  std::vector<double> texture(size);
  std::vector<double> sharpness(size);
  for (std::size_t k = 1; k < size; ++k) {
    texture[k] = robust_deviation(steps.column(k - 1), rises[k - 1]);
    if (k + 1 < size) sharpness[k] = std::abs(rises[k] - rises[k - 1]);
  }

  std::vector<double> offsets(size);
  for (std::size_t gap = 1; gap <= 5; ++gap) {
    const Bridge bridge(gap);
    for (std::size_t first = Bridge::flank; first + gap + Bridge::flank <= size; ++first) {
      const Range own{first, first + gap};
      const double step =
          std::min(std::abs(profile[first] - profile[first - 1]), 2 * sharpness[first]);
      if (std::max(step, sharpness[first]) < 3 * scatter) continue;
      const Eigen::VectorXd off = bridge.deviations(&profile[first - Bridge::flank]);
      const double misfit =
          std::hypot(off.head<Bridge::flank>().norm(), off.tail<Bridge::flank>().norm());
      const double edge =
          std::min(std::abs(off[Bridge::flank]),
                   std::abs(off[static_cast<Eigen::Index>(Bridge::flank + gap - 1)]));
      if (edge <= std::max(
                      {4 * scatter, 2.5 * misfit, 2 * largest_in(texture, {first, own.end + 1})}) ||
          largest_in(sharpness, mirrored(own, center, 1, size)) > largest_in(sharpness, own) / 3)
        continue;
      for (std::size_t k = own.begin; k < own.end; ++k) {
        const double offset = off[static_cast<Eigen::Index>(Bridge::flank + k - first)];
        offsets[k] += offset;
        profile[k] -= offset;
      }
    }
  }
  return offsets;
}

// An offset is the same in both halves of the scan, and the object's detail is not. A cylinder
// about the axis is, but it cancels against its mirror image.
double offset_deviation(const Sinogram& sectors, double center) {
  const Sinogram fine = convolved(sectors, {1, -3, 3, -1});
  const std::vector<double> early = column_medians(fine, {0, fine.views / 2});
  const std::vector<double> late = column_medians(fine, {fine.views / 2, fine.views});
  std::vector<double> shared;
  std::vector<double> changing;
  std::vector<double> lopsided;
  for (std::size_t k = 0; k < fine.detectors; ++k) {
    shared.push_back((early[k] + late[k]) / 2);
    changing.push_back((early[k] - late[k]) / 2);
  }
  for (std::size_t k = 0; k < fine.detectors; ++k) {
    const Range twin = mirrored({k, k + 1}, center - 1.5, 0, fine.detectors);
    if (twin.size() == 1) lopsided.push_back((shared[k] + shared[twin.begin]) / std::sqrt(2.0));
  }
  const double chance = robust_deviation(changing);
  const double found = robust_deviation(shared);
  // The ratio of two such deviations is uncertain by 2.5 / √n.
  const double needed = chance * (1.2 + 8 / std::sqrt(static_cast<double>(fine.detectors)));
  if (found <= needed || (lopsided.size() >= 32 && robust_deviation(lopsided) < found / 2))
    return 0;
  return std::sqrt((found * found - chance * chance) / 20);
}

}  // namespace psgd
