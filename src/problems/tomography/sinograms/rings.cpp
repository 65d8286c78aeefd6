// In a short window of detectors, a view is a polynomial plus the offsets, unless an edge passes.
// So each window takes the offsets from the sectors of the scan in which it is smooth, and knows
// how far those agree. The offsets are the Gaussian estimate from all windows. A cylinder about the
// axis has its edge in every sector; it is fitted by its exact shape.
#include "sinograms/rings.hpp"

#include <Eigen/QR>

#include "numerics/band_matrix.hpp"
#include "numerics/kernels.hpp"
#include "numerics/statistics.hpp"
#include "projection/compass.hpp"
#include "sinograms/lost_views.hpp"
#include "sinograms/stripes.hpp"

namespace psgd {
namespace {

using Profile = std::vector<double>;

constexpr std::size_t longest_window = 17;

/// The offsets o minimise ½ oᵀ matrix o − oᵀ pull, as far as the windows know.
struct Evidence {
  BandMatrix matrix;
  Profile pull;
};

/// Windows of one length, at every place.
class Windows {
 public:
  Windows(const Sinogram& sectors, Eigen::Index length, Eigen::Index terms) : terms_(terms) {
    Eigen::MatrixXd powers(length, terms);
    for (Eigen::Index k = 0; k < terms; ++k)
      powers.col(k) = Eigen::ArrayXd::LinSpaced(length, -1, 1).pow(static_cast<double>(k));
    const Eigen::MatrixXd turn = powers.householderQr().householderQ();
    basis_ = turn.rightCols(length - terms).transpose();
    projector_ = basis_.transpose() * basis_;
    const Eigen::Map<const Eigen::MatrixXd> all(sectors.values.data(),
                                                static_cast<Eigen::Index>(sectors.detectors),
                                                static_cast<Eigen::Index>(sectors.views));
    for (Eigen::Index first = 0; first + length <= all.rows(); ++first)
      details_.emplace_back(basis_ * all.middleRows(first, length));
  }

  /// `edges` is, for each detector and sector, the variance that an edge may add there.
  void add_to(Evidence& evidence, const Profile& offsets, const Eigen::MatrixXd& edges,
              double noise, double least) const {
    const Eigen::Index length = basis_.cols();
    const auto freedom = static_cast<double>(length - terms_);
    Eigen::ArrayXd weights;
    Eigen::ArrayXd edge;
    Eigen::VectorXd common;
    for (std::size_t first = 0; first < details_.size(); ++first) {
      const Eigen::MatrixXd& own = details_[first];
      const auto distances = [&] {
        return (own.colwise() - common).colwise().squaredNorm().transpose().array() / freedom;
      };
      edge = edges.middleRows(static_cast<Eigen::Index>(first), length).colwise().mean();
      common.noalias() = basis_ * Eigen::Map<const Eigen::VectorXd>(&offsets[first], length);
      weights = (least / (distances() + edge + noise + least)).square();
      weights /= weights.sum();
      common.noalias() = own * weights.matrix();
      const double variance = noise * weights.square().sum() + (weights * edge).sum() + least +
                              std::max(0.0, (weights * distances()).sum() - noise);
      // Each detector lies in `length` windows.
      const double factor = 1 / (variance * static_cast<double>(length));
      for (Eigen::Index i = 0; i < length; ++i) {
        evidence.pull[first + i] += factor * basis_.col(i).dot(common);
        for (Eigen::Index j = 0; j <= i; ++j)
          evidence.matrix(first + i, first + j) += factor * projector_(j, i);
      }
    }
  }

 private:
  Eigen::Index terms_;
  Eigen::MatrixXd basis_;  ///< of what no polynomial explains, in its rows
  Eigen::MatrixXd projector_;
  std::vector<Eigen::MatrixXd> details_;  ///< in that basis, with a column for each sector
};

/// Edges show best at a coarser scale than the offsets do. `scatter` is a sector's without them.
Eigen::MatrixXd edge_variances(const Sinogram& sectors, double scatter) {
  // The second derivative of a Gaussian of 1.5 pixels.
  const Profile taps{0.0206, 0.048, 0.0378, -0.0526, -0.1076, -0.0526, 0.0378, 0.048, 0.0206};
  const double by_chance = 9 * scatter * scatter * squared_norm(view_of(taps));
  const Sinogram bends = convolved(sectors, taps);
  Eigen::MatrixXd variances = Eigen::MatrixXd::Zero(static_cast<Eigen::Index>(sectors.detectors),
                                                    static_cast<Eigen::Index>(sectors.views));
  for (std::size_t sector = 0; sector < bends.views; ++sector) {
    for (std::size_t k = 0; k < bends.detectors; ++k)
      variances(static_cast<Eigen::Index>(k + taps.size() / 2), static_cast<Eigen::Index>(sector)) =
          2 * std::max(0.0, std::pow(bends(sector, k), 2) - by_chance);
  }
  return variances;
}

/// The offsets for given evidence, beside cylinders of free density.
class Estimate {
 public:
  Estimate(Evidence evidence, const Profile& variances)
      : evidence_(std::move(evidence)), factor_(evidence_.matrix) {
    for (std::size_t k = 0; k < variances.size(); ++k) factor_(k, k) += 1 / variances[k];
    factor_.factorise();
  }

  /// A cylinder's profile without what earlier ones explain, and its pull once the offsets have
  /// given way.
  struct Candidate {
    Profile profile;
    Profile pull;
    double square = 0;
    double density = 0;
    /// Twice the gain in log likelihood.
    [[nodiscard]] double gain() const { return density * density * square; }
  };
  [[nodiscard]] Candidate candidate(Profile profile) const {
    Candidate own{.pull = unexplained(evidence_.matrix.times(profile))};
    own.profile = std::move(profile);
    const double alone = dot(view_of(own.profile), view_of(own.pull));
    for (const Candidate& other : cylinders_) {
      const double part = dot(view_of(own.profile), view_of(other.pull)) / other.square;
      add_scaled(-part, view_of(other.profile), view_of(own.profile));
      add_scaled(-part, view_of(other.pull), view_of(own.pull));
    }
    own.square = dot(view_of(own.profile), view_of(own.pull)) + 1e-3 * alone + 1e-300;
    own.density = dot(view_of(own.profile), view_of(rest())) / own.square;
    return own;
  }
  void add(Candidate cylinder) {
    add_scaled(-cylinder.density, view_of(evidence_.matrix.times(cylinder.profile)),
               view_of(evidence_.pull));
    cylinders_.push_back(std::move(cylinder));
  }

  [[nodiscard]] Profile offsets() const { return factor_.solve(evidence_.pull); }
  /// The pull that neither offsets nor cylinders answer.
  [[nodiscard]] Profile rest() const { return unexplained(evidence_.pull); }

 private:
  [[nodiscard]] Profile unexplained(Profile pull) const {
    add_scaled(-1, view_of(evidence_.matrix.times(factor_.solve(pull))), view_of(pull));
    return pull;
  }

  Evidence evidence_;
  BandMatrix factor_;
  std::vector<Candidate> cylinders_;
};

/// The projections of discs about the axis, scaled to the same edge. Radii are in detector pixels.
class Discs {
 public:
  explicit Discs(const Geometry& geometry) : geometry_(geometry) {}

  [[nodiscard]] Profile profile(double radius) const {
    Profile chords(geometry_.detectors);
    for (std::size_t k = 0; k < chords.size(); ++k) {
      const double t = std::abs(static_cast<double>(k) - geometry_.center);
      if (t < radius - 3) {
        chords[k] = chord(radius, t);
      } else if (t < radius + 0.5) {
        for (const double part : {-0.4, -0.2, 0.0, 0.2, 0.4})
          chords[k] += chord(radius, t + part) / 5;
      }
    }
    return chords;
  }

  /// Adds those that gain more than chance would among so many, and returns their profiles.
  std::vector<Profile> find(Estimate& estimate) const {
    std::vector<Profile> found;
    while (found.size() < 24) {
      Estimate::Candidate best;
      double chosen = 0;
      for (const double rough : likely_radii(estimate.rest())) {
        for (int eighth = -4; eighth <= 4; ++eighth) {
          Estimate::Candidate own = estimate.candidate(profile(rough + eighth / 8.0));
          if (own.gain() <= best.gain()) continue;
          best = std::move(own);
          chosen = rough + eighth / 8.0;
        }
      }
      if (best.gain() < 12) break;
      found.push_back(profile(chosen));
      estimate.add(std::move(best));
    }
    return found;
  }

 private:
  [[nodiscard]] double chord(double radius, double t) const {
    const double ratio =
        geometry_.is_fan() ? geometry_.detector_pixel / geometry_.source_to_detector : 0;
    return std::sqrt(std::max(0.0, radius * radius - t * t) /
                     (radius * (1 + t * t * ratio * ratio)));
  }

  /// The few whose edge meets most of the pull.
  [[nodiscard]] std::vector<double> likely_radii(const Profile& pull) const {
    std::vector<double> meets;
    for (double radius = 1; radius < geometry_.reach(); radius += 0.5)
      meets.push_back(std::abs(dot(view_of(profile(radius)), view_of(pull))));
    std::vector<double> radii;
    while (radii.size() < 3 && !meets.empty()) {
      const std::size_t best = std::ranges::max_element(meets) - meets.begin();
      radii.push_back(1 + static_cast<double>(best) / 2);
      std::fill(&meets[best - std::min<std::size_t>(best, 2)],
                meets.data() + std::min(meets.size(), best + 3), 0);
    }
    return radii;
  }

  const Geometry& geometry_;
};

/// `variances` are those of the offsets beforehand, and `deviation` that of most.
Profile fit_offsets(const Sinogram& sectors, const Geometry& geometry, const Profile& variances,
                    double deviation, double noise) {
  const std::size_t size = sectors.detectors;
  const std::vector<Windows> windows{
      {sectors, 5, 3}, {sectors, 9, 3}, {sectors, longest_window, 4}};
  const Eigen::MatrixXd edges = edge_variances(sectors, std::hypot(deviation, noise));
  Profile offsets(size);
  std::vector<Profile> discs;
  for (int round = 0; round < 5; ++round) {
    Evidence evidence{{size, longest_window}, Profile(size)};
    // The first round trusts edges too, so that it can find the discs.
    for (const Windows& own : windows)
      own.add_to(evidence, offsets, (round > 0 ? 1 : 0) * edges, noise * noise,
                 1e-3 * deviation * deviation);
    Estimate estimate(std::move(evidence), variances);
    for (const Profile& disc : discs) estimate.add(estimate.candidate(disc));
    if (round == 0) discs = Discs(geometry).find(estimate);
    offsets = estimate.offsets();
  }
  return offsets;
}

/// Offsets do not show in that direction.
double noise_along_views(const Sinogram& whole, const std::vector<std::size_t>& order) {
  const std::size_t stride = ceil_div(whole.values.size(), 16000);
  Sinogram columns(ceil_div(whole.detectors, stride), whole.views);
  for (std::size_t k = 0; k < columns.views; ++k) {
    for (std::size_t rank = 0; rank < order.size(); ++rank)
      columns(k, rank) = whole(order[rank], k * stride);
  }
  return usual_noise(columns);
}

Profile ring_offsets(const Sinogram& whole, const Geometry& geometry) {
  const std::size_t size = whole.detectors;
  if (whole.views < 8 || size < 2 * longest_window) return Profile(size);
  const Compass compass(geometry.angles);
  Sinogram sectors = sector_means(whole, compass.order, 24);
  const double noise =
      noise_along_views(whole, compass.order) *
      std::sqrt(static_cast<double>(sectors.views) / static_cast<double>(whole.views));
  const auto [least, most] = std::ranges::minmax(profile_of(whole));
  // Offsets below this part of the contrast do not show, and exact data stays exact.
  const double harmless = 2e-4 * (most - least);
  double deviation = offset_deviation(sectors, geometry.center);
  if (deviation < harmless) deviation = 0;
  // Over a short arc a grain of the object may stay on one detector.
  Profile offsets =
      compass.arc() < 150 * degree
          ? Profile(size)
          : take_lone_stripes(sectors, geometry.center,
                              std::max(5 * harmless, std::hypot(deviation, noise / 3)));
  if (deviation == 0) return offsets;
  Profile variances(size);
  for (std::size_t k = 0; k < size; ++k)
    variances[k] = deviation * deviation + std::pow(offsets[k], 2);

  const Profile fitted = fit_offsets(sectors, geometry, variances, deviation, noise);
  // Otherwise the deviation was that of the object's own detail.
  if (root_mean_square(fitted) > deviation / 3) add_scaled(1, view_of(fitted), view_of(offsets));
  return offsets;
}

}  // namespace

Rings remove_rings(Sinogram& sinogram, const Geometry& geometry) {
  UsableViews usable(sinogram, geometry);
  const std::vector<std::size_t> erratic = erratic_detectors(usable.whole, geometry.center);
  for (const std::size_t k : erratic) {
    for (std::size_t view = 0; view < sinogram.views; ++view) sinogram(view, k) = NAN;
  }
  if (!erratic.empty()) usable = {sinogram, geometry};
  Rings found{ring_offsets(usable.whole, usable.geometry), erratic.size()};
  for (std::size_t view = 0; view < sinogram.views; ++view)
    add_scaled(-1, view_of(found.offsets), view_of(sinogram.row(view)));
  return found;
}

}  // namespace psgd
