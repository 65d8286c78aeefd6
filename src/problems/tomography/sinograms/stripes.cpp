#include "sinograms/stripes.hpp"

#include <Eigen/QR>
#include <optional>

#include "numerics/kernels.hpp"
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

/// A polynomial through a few detectors on each side of a gap.
class Bridge {
 public:
  Bridge(Eigen::Index gap, Eigen::Index flank) : gap_(gap), flank_(flank) {
    const Eigen::Index size = gap + 2 * flank;
    Eigen::MatrixXd powers(size, flank);
    for (Eigen::Index k = 0; k < flank; ++k)
      powers.col(k) = Eigen::ArrayXd::LinSpaced(size, -1, 1).pow(static_cast<double>(k));
    Eigen::MatrixXd flanks = powers;
    flanks.middleRows(flank, gap).setZero();
    residual_ = Eigen::MatrixXd::Identity(size, size) -
                powers * flanks.completeOrthogonalDecomposition().pseudoInverse();
  }

  struct Span {
    Eigen::VectorXd offsets;  ///< in the gap, by the half of the sectors whose flanks fit best
    double uncertainty = 0;
    bool persists = false;  ///< nearly all sectors allow those offsets
  };
  /// Nothing if the flanks do not lie on the detector.
  [[nodiscard]] std::optional<Span> span(const Sinogram& sectors, std::size_t first) const {
    const auto begin = static_cast<Eigen::Index>(first) - flank_;
    const auto width = static_cast<Eigen::Index>(sectors.detectors);
    if (begin < 0 || begin + residual_.cols() > width) return std::nullopt;
    const Eigen::Map<const Eigen::MatrixXd> all(sectors.values.data(), width,
                                                static_cast<Eigen::Index>(sectors.views));
    const Eigen::MatrixXd off = residual_ * all.middleRows(begin, residual_.cols());
    const Eigen::ArrayXd misfits = (off.topRows(flank_).colwise().squaredNorm() +
                                    off.bottomRows(flank_).colwise().squaredNorm())
                                       .cwiseSqrt();
    const double most = quantile_of({misfits.begin(), misfits.end()}, 0.5);
    const Eigen::VectorXd weights =
        (misfits <= most).cast<double>() / (misfits <= most).cast<double>().sum();
    Span found{off.middleRows(flank_, gap_) * weights};
    const Eigen::ArrayXd apart =
        (off.middleRows(flank_, gap_).colwise() - found.offsets).cwiseAbs().colwise().maxCoeff();
    const Eigen::VectorXd common = off * weights;
    found.uncertainty =
        std::sqrt(common.head(flank_).squaredNorm() + common.tail(flank_).squaredNorm() +
                  weights.squaredNorm() * weights.dot(apart.square().matrix()));
    const Eigen::ArrayXd shares =
        (off.middleRows(flank_, gap_).transpose() * found.offsets) / found.offsets.squaredNorm();
    found.persists =
        (apart < found.offsets.cwiseAbs().maxCoeff() / 3 + 4 * misfits).cast<double>().mean() >
            0.85 &&
        quantile_of({shares.begin(), shares.end()}, 0.3) > 0.6;
    return found;
  }

 private:
  Eigen::Index gap_;
  Eigen::Index flank_;
  Eigen::MatrixXd residual_;
};

bool has_twin(const Sinogram& sectors, const Bridge& bridge, Range own, double offset,
              double center) {
  const double first = 2 * center + 1 - static_cast<double>(own.end);
  for (const double place :
       {std::floor(first - 0.49), std::round(first), std::ceil(first + 0.49)}) {
    if (place < 0 ||
        std::abs(place - static_cast<double>(own.begin)) < static_cast<double>(own.size()))
      continue;
    const auto twin = bridge.span(sectors, static_cast<std::size_t>(place));
    if (twin && twin->offsets.mean() / offset > 0.55) return true;
  }
  return false;
}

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
  // A detector's own error shows in both neighbours' bends, at half its size. An edge's does not.
  const auto is_inherited = [&](std::size_t k, std::size_t beside) {
    double rest = 0;
    for (std::size_t view = 0; view < bends.views; ++view)
      rest += std::pow(
          bends(view, beside - 1) - means[beside - 1] + (bends(view, k - 1) - means[k - 1]) / 2, 2);
    return rest < 0.5 * unrest[beside];
  };
  const std::size_t size = unrest.size();
  for (std::size_t k = 4; k + 4 < size; ++k) {
    // Each neighbour inherits a quarter, so the comparison is with those beyond them.
    if (unrest[k] > 6 * std::max(unrest[k - 2], unrest[k + 2]) && is_inherited(k, k - 1) &&
        is_inherited(k, k + 1) &&
        unrest[k] > 5 * largest_in(unrest, mirrored({k, k + 1}, center, 3, size)))
      found.push_back(k);
  }
  return found;
}

std::vector<double> take_lone_stripes(Sinogram& sectors, double center, double scatter) {
  const Sinogram bends = convolved(sectors, {-1, 2, -1});
  const std::vector<double> sharpness = column_medians(bends, {0, bends.views});
  std::vector<double> offsets(sectors.detectors);
  // Shorter flanks fit between stripes that lie close together.
  for (const Eigen::Index flank : {3, 2}) {
    for (std::size_t gap = 1; gap <= 5; ++gap) {
      const Bridge bridge(static_cast<Eigen::Index>(gap), flank);
      for (std::size_t first = 1; first + gap < sectors.detectors; ++first) {
        if (std::max(std::abs(sharpness[first - 1]), std::abs(sharpness[first + gap - 2])) <
            3 * scatter)
          continue;
        const auto found = bridge.span(sectors, first);
        if (!found || !found->persists) continue;
        const Eigen::VectorXd& own = found->offsets;
        // A wire or a bore near the axis hardly moves, and is its own twin.
        const auto width = static_cast<double>(gap);
        const bool is_central =
            std::abs(static_cast<double>(first) + (width - 1) / 2 - center) < 2 + width / 2;
        const double least = std::max((4 + width / 2) * scatter, (is_central   ? 8
                                                                  : flank == 3 ? 3.5
                                                                               : 5) *
                                                                     found->uncertainty);
        if ((is_central && (gap > 1 || own[0] > 0)) ||
            std::min(std::abs(own[0]), std::abs(own[own.size() - 1])) <= least ||
            has_twin(sectors, bridge, {first, first + gap}, own.mean(), center))
          continue;
        const std::span<const double> values(own.data(), gap);
        add_scaled(1, view_of(values), view_of(std::span(offsets).subspan(first, gap)));
        for (std::size_t sector = 0; sector < sectors.views; ++sector)
          add_scaled(-1, view_of(values), view_of(sectors.row(sector).subspan(first, gap)));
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
