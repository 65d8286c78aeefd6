#include "tomography/sinogram.hpp"

#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "numerics/gaps.hpp"

namespace psgd {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

/// The mean over the views, and its level at both ends of the detector.
struct Profile {
  Profile(const Sinogram& whole, std::size_t detectors) : columns(detectors) {
    for (std::size_t k = 0; k < whole.size(); ++k)
      columns[k % detectors] +=
          whole[k] * static_cast<double>(detectors) / static_cast<double>(whole.size());
    const auto margin = static_cast<std::ptrdiff_t>(1 + detectors / 100);
    const double first =
        std::reduce(columns.begin(), columns.begin() + margin) / static_cast<double>(margin);
    const double last =
        std::reduce(columns.end() - margin, columns.end()) / static_cast<double>(margin);
    dim_margin = std::min(first, last);
    bright_margin = std::max(first, last);
    mean = std::reduce(columns.begin(), columns.end()) / static_cast<double>(detectors);
    peak = std::ranges::max(columns);
  }

  std::vector<double> columns;
  double dim_margin;
  double bright_margin;
  double mean;
  double peak;
};

/// The centre of mass of a view swings about the axis as a sine; a fan adds its second harmonic.
std::optional<double> center_by_mass(const Sinogram& whole, const Geometry& geometry) {
  const auto views = static_cast<Eigen::Index>(geometry.angles.size());
  const Eigen::Index terms = geometry.is_fan() ? 5 : 3;
  const double middle = static_cast<double>(geometry.detectors - 1) / 2;
  Eigen::MatrixXd waves = Eigen::MatrixXd::Zero(views, terms);
  Eigen::VectorXd moments = Eigen::VectorXd::Zero(views);
  for (Eigen::Index view = 0; view < views; ++view) {
    double mass = 0;
    for (std::size_t k = 0; k < geometry.detectors; ++k) {
      mass += whole[view * geometry.detectors + k];
      moments[view] += whole[view * geometry.detectors + k] * (static_cast<double>(k) - middle);
    }
    const double angle = geometry.angles[view];
    waves.row(view) = mass * Eigen::RowVector<double, 5>(1, std::cos(angle), std::sin(angle),
                                                         std::cos(2 * angle), std::sin(2 * angle))
                                 .head(terms);
  }
  if (views <= terms) return std::nullopt;
  // The part of the constant that the waves cannot imitate is all that tells where the axis is.
  const auto swings = waves.rightCols(terms - 1).colPivHouseholderQr();
  const Eigen::VectorXd telling =
      waves.col(0) - waves.rightCols(terms - 1) * swings.solve(waves.col(0));
  if (!(telling.norm() > (geometry.is_fan() ? 0.1 : 0.03) * waves.col(0).norm()))
    return std::nullopt;
  const double offset = telling.dot(moments) / telling.squaredNorm();
  const Eigen::VectorXd rest = moments - offset * waves.col(0);
  const double misfit = (rest - waves.rightCols(terms - 1) * swings.solve(rest)).norm();
  const double uncertainty =
      misfit / std::sqrt(static_cast<double>(views - terms)) / telling.norm();
  if (std::abs(offset) < 3 * uncertainty) return middle;
  return std::abs(offset) <= middle ? std::optional(middle + offset) : std::nullopt;
}

/// Views by their angle within a turn.
class Compass {
 public:
  explicit Compass(const std::vector<double>& angles) {
    for (std::size_t view = 0; view < angles.size(); ++view)
      order_.emplace_back(std::remainder(angles[view], full_turn), view);
    std::ranges::sort(order_);
  }

  [[nodiscard]] std::optional<std::size_t> view_near(double angle) const {
    constexpr double farthest = 2.1 * full_turn / 360;
    const auto after = static_cast<std::size_t>(
        std::ranges::lower_bound(order_,
                                 std::pair(std::remainder(angle, full_turn), std::size_t{0})) -
        order_.begin());
    const auto gap = [&](const auto& entry) {
      return std::abs(std::remainder(entry.first - angle, full_turn));
    };
    const auto& above = order_[after % order_.size()];
    const auto& below = order_[(after + order_.size() - 1) % order_.size()];
    const auto& nearest = gap(above) <= gap(below) ? above : below;
    return gap(nearest) <= farthest ? std::optional(nearest.second) : std::nullopt;
  }

 private:
  std::vector<std::pair<double, std::size_t>> order_;
};

/// Each ray is met again from the other side, mirrored about the axis. This holds for an object
/// wider than the detector too.
std::optional<double> center_by_symmetry(const Sinogram& whole, const Geometry& geometry) {
  const Compass compass(geometry.angles);
  const std::size_t width = geometry.detectors;
  std::vector<std::size_t> facing;
  for (std::size_t view = 0; view < geometry.angles.size(); ++view) {
    if (compass.view_near(geometry.angles[view] + full_turn / 2)) facing.push_back(view);
  }
  if (facing.empty() || width < 16) return std::nullopt;
  std::vector<double> mismatch(2 * width, HUGE_VAL);  // by twice the centre
  for (std::size_t twice = width / 3; twice < 2 * width - width / 3; ++twice) {
    Eigen::Array4d sums =
        Eigen::Array4d::Zero();  // count, values, their squares, squared differences
    for (std::size_t k = twice < width ? 0 : twice - width + 1; k < width && k <= twice;
         k += 1 + width / 512) {
      const double t =
          (static_cast<double>(k) - static_cast<double>(twice) / 2) * geometry.detector_pixel;
      const double swing =
          full_turn / 2 - (geometry.is_fan() ? 2 * std::atan(t / geometry.source_to_detector) : 0);
      for (std::size_t index = 0; index < facing.size(); index += 1 + facing.size() / 12) {
        const auto opposite = compass.view_near(geometry.angles[facing[index]] + swing);
        const double value = whole[facing[index] * width + k];
        if (opposite)
          sums += Eigen::Array4d(1, value, value * value,
                                 std::pow(value - whole[*opposite * width + twice - k], 2));
      }
    }
    if (const double spread = sums[2] - sums[1] * sums[1] / sums[0]; sums[0] >= 8 && spread > 0)
      mismatch[twice] = sums[3] / spread;
  }
  const auto best = std::ranges::min_element(mismatch);
  if (!(*best < 0.7) || std::isinf(best[-1] + best[1])) return std::nullopt;
  const double curvature = best[-1] - 2 * best[0] + best[1];
  return (static_cast<double>(best - mismatch.begin()) +
          (curvature > 0 ? (best[-1] - best[1]) / (2 * curvature) : 0)) /
         2;
}

}  // namespace

Sinogram filled(Sinogram sinogram, std::size_t detectors) {
  fill_gaps(view_of(sinogram), {sinogram.size() / detectors, detectors}, 1);
  zero_at_gaps(view_of(sinogram), view_of(sinogram));
  return sinogram;
}

bool looks_like_transmission(const Sinogram& whole, std::size_t detectors) {
  const Profile profile(whole, detectors);
  const bool is_positive =
      profile.mean > 0.1 * profile.peak && std::ranges::min(profile.columns) >= 0;
  const bool one_is_brightest =
      profile.bright_margin > 0.97 * profile.peak && profile.mean < 0.97 * profile.bright_margin;
  return detectors >= 8 && is_positive &&
         (profile.dim_margin > (1 + 1e-6) * profile.mean || one_is_brightest);
}

std::optional<double> find_center(const Sinogram& whole, const Geometry& geometry) {
  const Profile profile(whole, geometry.detectors);
  const bool is_cut_off = profile.bright_margin > 0.03 * profile.peak;
  return is_cut_off ? center_by_symmetry(whole, geometry) : center_by_mass(whole, geometry);
}

}  // namespace psgd
