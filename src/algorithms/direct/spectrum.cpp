#include "direct/spectrum.hpp"

#include <Eigen/SVD>

namespace psgd {

Spectrum::Spectrum(const Factor& factor, const VectorXd& scales, const VectorXd& rhs, double values)
    : least_square_(factor.least_square), values_(values) {
  const Eigen::MatrixXd matrix = factor.scaled_matrix() * scales.asDiagonal();
  const Eigen::BDCSVD<Eigen::MatrixXd> svd(matrix, Eigen::ComputeThinU);
  singular_ = (svd.singularValues() / svd.singularValues()[0]).cwiseMax(1e-17);
  parts_ = svd.matrixU().transpose() * rhs;
}

template <class Score>
Spectrum::Filter Spectrum::with_least(Score&& score) const {
  Filter best;
  double least = infinity;
  const Eigen::ArrayXd squares = singular_.array().square();
  // From a weight that keeps nothing to one that keeps everything, in tenths of a decade.
  for (double weight = 1e3; weight > 1e-3 * squares.minCoeff(); weight /= 1.26) {
    const Eigen::ArrayXd dropped = weight / (squares + weight);
    Filter filter{.kept = squares / (squares + weight),
                  .square = least_square_ + (dropped * parts_.array()).square().sum(),
                  .freedom = values_ - static_cast<double>(squares.size()) + dropped.sum()};
    if (const double own = score(filter); own <= least) {
      least = own;
      best = std::move(filter);
    }
  }
  return best;
}

Spectrum::Filter Spectrum::cross_validated() const {
  constexpr double gamma = 0.1;  // the value that Lukas recommends for small samples
  return with_least([&](const Filter& filter) {
    return (gamma + (1 - gamma) * filter.kept.squaredNorm() / values_) * filter.square /
           (filter.freedom * filter.freedom);
  });
}

Spectrum::Filter Spectrum::best_for(double sigma) const {
  return with_least(
      [&](const Filter& filter) { return filter.square + 2 * sigma * sigma * filter.kept.sum(); });
}

double Spectrum::variance_over(const Filter& filter) const {
  return singular_.cwiseInverse().squaredNorm() /
         filter.kept.cwiseQuotient(singular_).squaredNorm();
}

double Spectrum::noisy_directions() const {
  const VectorXd variances = singular_.cwiseInverse().cwiseAbs2();
  return variances.sum() * variances.sum() / variances.squaredNorm();
}

bool Spectrum::separates_noise(const Filter& filter) const {
  // With fewer than eight values an estimate of the variance is off by half or more.
  if (filter.freedom < 8 || filter.square > 0.25 * (least_square_ + parts_.squaredNorm()))
    return false;
  // The last few directions may hold a sharp feature of x, which looks just like noise. Keeping
  // them is then the safer error, if it at most doubles the noise in x.
  const double spare = values_ - static_cast<double>(singular_.size());
  return spare >= 8 || filter.freedom >= values_ / 8 || variance_over(filter) >= 2 * 2;
}

double Spectrum::dropped_over_kept(const Filter& filter) const {
  return dropped_over_kept(filter, {VectorXd::Ones(singular_.size())});
}

double Spectrum::dropped_over_kept(const Filter& filter, const Filter& weaker) const {
  const VectorXd whole = parts_.cwiseQuotient(singular_);
  const VectorXd kept = whole.cwiseProduct(filter.kept);
  return (whole.cwiseProduct(weaker.kept) - kept).norm() / kept.norm();
}

}  // namespace psgd
