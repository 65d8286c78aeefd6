#include "sinograms/center.hpp"

#include <Eigen/QR>

#include "projection/compass.hpp"

namespace psgd {
namespace {

/// The detectors that the object ever covers, and some more. The others would only add their noise.
Range shadow_of(const Sinogram& whole, const Compass& compass) {
  const std::size_t factor = ceil_div(whole.detectors, 48);
  const Sinogram coarse = binned(sector_means(whole, compass.order, 8), factor);
  const double noise = usual_noise(whole) * std::sqrt(static_cast<double>(coarse.views) /
                                                      static_cast<double>(whole.views * factor));
  const auto is_covered = [&](std::size_t k) {
    return std::ranges::max(coarse.column(k)) > 4 * noise;
  };
  Range shadow{0, coarse.detectors};
  while (shadow.size() > 1 && !is_covered(shadow.begin)) ++shadow.begin;
  while (shadow.size() > 1 && !is_covered(shadow.end - 1)) --shadow.end;
  if (shadow.size() == 1) return {0, whole.detectors};
  return {(std::max<std::size_t>(shadow.begin, 2) - 2) * factor,
          shadow.end + 2 >= coarse.detectors ? whole.detectors : (shadow.end + 2) * factor};
}

/// The centre of mass of a view swings about the axis as a sine; a fan adds its second harmonic.
std::optional<Center> center_by_mass(const Sinogram& whole, const Geometry& geometry, Range shadow,
                                     double offsets) {
  const auto views = static_cast<Eigen::Index>(whole.views);
  const Eigen::Index terms = geometry.is_fan() ? 5 : 3;
  const double middle = geometry.detector_middle();
  Eigen::MatrixXd waves = Eigen::MatrixXd::Zero(views, terms);
  Eigen::VectorXd moments = Eigen::VectorXd::Zero(views);
  for (Eigen::Index view = 0; view < views; ++view) {
    double mass = 0;
    for (std::size_t k = shadow.begin; k < shadow.end; ++k) {
      mass += whole(view, k);
      moments[view] += whole(view, k) * (static_cast<double>(k) - middle);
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
  const double by_noise = misfit / std::sqrt(static_cast<double>(views - terms)) / telling.norm();
  // The detectors' gains move all views alike.
  const double by_gains = offsets * std::pow(static_cast<double>(shadow.size()), 1.5) /
                          std::sqrt(12.0) / std::abs(waves.col(0).mean());
  if (!(std::abs(offset) <= middle)) return std::nullopt;
  return Center{middle + offset, std::hypot(by_noise, by_gains)};
}

/// Each ray is met again from the other side, mirrored about the axis. This holds for an object
/// wider than the detector too. Places are counted in half pixels.
class Mirror {
 public:
  /// Its pixels are `factor` of the detector's.
  Mirror(const Sinogram& whole, const Geometry& geometry, const Compass& compass,
         std::size_t factor)
      : smooth_(convolved(factor > 1 ? binned(whole, factor) : whole, {0.25, 0.5, 0.25})) {
    const std::size_t width = smooth_.detectors;
    const double pixel = geometry.detector_pixel * static_cast<double>(factor);
    const auto swing = [&](std::size_t offset) {
      const double t = (static_cast<double>(offset) - static_cast<double>(width)) / 2 * pixel;
      return full_turn / 2 - 2 * geometry.fan_angle(t);
    };
    std::vector<std::size_t> facing;
    std::ranges::copy_if(compass.order, std::back_inserter(facing), [&](std::size_t view) {
      return compass.blend_for(geometry.angles[view] + full_turn / 2).has_value();
    });
    for (std::size_t k = 0; k < facing.size(); k += ceil_div(facing.size(), 48)) {
      Pair& pair = pairs_.emplace_back(Pair{facing[k]});
      for (std::size_t offset = 0; offset < (geometry.is_fan() ? 2 * width : 1); ++offset)
        pair.opposites.push_back(compass.blend_for(geometry.angles[pair.view] + swing(offset)));
    }
  }

  struct Match {
    double count = 0;
    double mismatch = HUGE_VAL;  ///< the mean squared difference
    double level = 0;            ///< the mean square of both sides
    double spread = 0;           ///< their variance

    /// Alike, by more than chance; the smoothing leaves a quarter of the values independent.
    [[nodiscard]] bool is_telling() const {
      return count >= 8 && mismatch < 2 * spread * std::max(0.03, 0.7 - 8 / std::sqrt(count));
    }
  };

  [[nodiscard]] std::size_t places() const { return 2 * smooth_.detectors - 1; }
  [[nodiscard]] bool has_few_pairs() const { return pairs_.size() < 8; }

  /// About the axis at `place`, for rays within `reach` of it.
  [[nodiscard]] Match match(std::size_t place, std::size_t reach) const {
    const std::size_t width = smooth_.detectors;
    reach = std::min({reach, place, places() - 1 - place});
    Eigen::Array4d sums = Eigen::Array4d::Zero();
    for (const Pair& pair : pairs_) {
      const double before = sums[0];
      double difference = 0;
      for (std::size_t k = (place - reach + 1) / 2; 2 * k <= place + reach; ++k) {
        const auto& blend = pair.opposites[pair.opposites.size() > 1 ? 2 * k + width - place : 0];
        if (!blend) continue;
        const double own = smooth_(pair.view, k);
        const double first = smooth_(blend->first, place - k);
        const double other = first + blend->part * (smooth_(blend->second, place - k) - first);
        sums += Eigen::Array4d(1, (own - other) * (own - other), (own * own + other * other) / 2,
                               (own + other) / 2);
        difference += own - other;
      }
      // The beam may have changed between the ends of a half turn.
      if (has_few_pairs()) sums[1] -= difference * difference / std::max(1.0, sums[0] - before);
    }
    if (sums[0] == 0) return {};
    const Eigen::Array4d means = sums / sums[0];
    return {sums[0], means[1], means[2], means[2] - means[3] * means[3]};
  }

 private:
  struct Pair {
    std::size_t view;
    /// In a fan by the ray's distance from the axis, and else one for all.
    std::vector<std::optional<Compass::Blend>> opposites;
  };

  Sinogram smooth_;
  std::vector<Pair> pairs_;
};

/// In pixels of the detector.
std::optional<double> rough_symmetry(const Sinogram& whole, const Geometry& geometry,
                                     const Compass& compass, std::size_t factor) {
  const Mirror mirror(whole, geometry, compass, factor);
  // A few views can match by chance where they hardly overlap.
  const std::size_t edge = mirror.has_few_pairs() ? mirror.places() / 6 : 3;
  // An even margin matches itself, but the axis lies in the object's shadow.
  const double faint = std::pow(0.05 * std::ranges::max(profile_of(whole)), 2);
  std::vector<double> scores(mirror.places(), HUGE_VAL);
  for (std::size_t place = edge; place + edge < mirror.places(); ++place) {
    const Mirror::Match match = mirror.match(place, SIZE_MAX);
    if (match.is_telling() && match.level >= faint) scores[place] = match.mismatch / match.level;
  }
  const std::size_t best = std::ranges::min_element(scores) - scores.begin();
  if (std::isinf(scores[best])) return std::nullopt;
  // So can a view of an object that repeats itself, in several places.
  for (std::size_t place = 1; place + 1 < scores.size() && mirror.has_few_pairs(); ++place) {
    if (std::max(place, best) - std::min(place, best) > 8 && scores[place] < 2 * scores[best] &&
        scores[place] <= std::min(scores[place - 1], scores[place + 1]))
      return std::nullopt;
  }
  return (static_cast<double>(best) / 2 + 1.5) * static_cast<double>(factor) - 0.5;
}

std::optional<Center> center_by_symmetry(const Sinogram& whole, const Geometry& geometry,
                                         const Compass& compass) {
  if (whole.detectors < 16) return std::nullopt;
  const std::size_t factor = ceil_div(whole.detectors, 192);
  const auto rough = rough_symmetry(whole, geometry, compass, factor);
  if (!rough) return std::nullopt;
  const Mirror mirror(whole, geometry, compass, 1);
  const auto guess = static_cast<std::size_t>(std::lround(2 * (*rough - 1)));
  const Range near{std::max(guess, 2 * factor + 1) - 2 * factor - 1,
                   std::min(guess + 2 * factor + 2, mirror.places())};
  // All candidates get the same rays, or those that see more of the margin would win.
  const std::size_t reach =
      std::max<std::size_t>(3, std::min(near.begin, mirror.places() - near.end));
  std::vector<Mirror::Match> matches;
  for (std::size_t place = near.begin; place < near.end; ++place)
    matches.push_back(mirror.match(place, reach));
  const auto best = std::ranges::min_element(matches, {}, &Mirror::Match::mismatch);
  if (best == matches.begin() || best + 1 == matches.end()) return std::nullopt;
  const double bend = best[-1].mismatch - 2 * best->mismatch + best[1].mismatch;
  if (!std::isfinite(bend) || bend <= 0) return std::nullopt;
  const double shift = (best[-1].mismatch - best[1].mismatch) / (2 * bend);
  // The parabola's own error is a few hundredths of a pixel.
  return Center{(static_cast<double>(near.begin + (best - matches.begin())) + shift) / 2 + 1,
                std::hypot(0.02, std::sqrt(2 * best->mismatch / (bend * best->count)))};
}

}  // namespace

std::optional<Center> find_center(const Sinogram& whole, const Geometry& geometry, double offsets) {
  const Compass compass(geometry.angles);
  const auto by_symmetry = center_by_symmetry(whole, geometry, compass);
  if (CutOff(whole).any() || (by_symmetry && compass.is_full_turn())) return by_symmetry;
  const auto by_mass = center_by_mass(whole, geometry, shadow_of(whole, compass), offsets);
  if (!by_mass || !by_symmetry) return by_mass ? by_mass : by_symmetry;
  // Only the views at the ends of a half turn face each other, and they may match by chance.
  if (std::abs(by_symmetry->place - by_mass->place) > 2 + 4 * by_mass->uncertainty) return by_mass;
  const double share =
      1 / (1 + std::pow(by_symmetry->uncertainty / (by_mass->uncertainty + 1e-12), 2));
  return Center{std::lerp(by_mass->place, by_symmetry->place, share),
                std::sqrt(1 - share) * by_mass->uncertainty};
}

}  // namespace psgd
