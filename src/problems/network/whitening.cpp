#include "network/whitening.hpp"

#include <Eigen/Eigenvalues>

namespace psgd {

std::vector<double> whiten(RowMatrix& rows, const std::vector<std::uint32_t>& training,
                           double count, Collective& collective) {
  constexpr std::size_t piece = 512;
  const auto width = static_cast<Eigen::Index>(rows.columns);
  const auto view = [](auto&& matrix) { return view_of(std::span(matrix.data(), matrix.size())); };
  Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(width, width);
  Eigen::MatrixXd samples;  // a column each
  for (std::size_t first = 0; first < training.size(); first += piece) {
    samples.resize(width, static_cast<Eigen::Index>(std::min(piece, training.size() - first)));
    for (Eigen::Index k = 0; k < samples.cols(); ++k)
      copy(rows.values(training[first + k]), view(samples.col(k)));
    covariance.selfadjointView<Eigen::Lower>().rankUpdate(samples, 1 / count);
  }
  collective.reduce({covariance.data(), rows.columns * rows.columns});

  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(covariance);
  const double rounding =
      (rows.precision() == Precision::f32 ? 1e-12 : 1e-14) * solver.eigenvalues().maxCoeff();
  const Eigen::VectorXd factors = solver.eigenvalues().unaryExpr(
      [&](double variance) { return variance > rounding ? 1 / std::sqrt(variance) : 0.0; });
  Eigen::MatrixXd whitening =
      solver.eigenvectors() * factors.asDiagonal() * solver.eigenvectors().transpose();

  rows.values().visit([&]<class Real>(std::span<Real> values) {
    using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;
    const Matrix rounded = whitening.cast<Real>();
    whitening = rounded.template cast<double>();
    for (std::size_t first = 0; first < rows.rows(); first += piece) {
      Eigen::Map<Matrix> stored(&values[first * rows.columns], width,
                                static_cast<Eigen::Index>(std::min(piece, rows.rows() - first)));
      stored = rounded * stored;
    }
  });
  return to_doubles(view(whitening));
}

}  // namespace psgd
