#include "direct/factor.hpp"

#include <Eigen/QR>
#include <cfloat>
#include <numeric>

#include "direct/bounded.hpp"
#include "numerics/kernels.hpp"
#include "problem/derivative.hpp"

namespace psgd {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;

/// Row k of an upper triangle, from its diagonal on.
template <class Matrix>
auto from_diagonal(Matrix& matrix, Index k) {
  return view_of(std::span(matrix.data() + k * matrix.cols() + k, matrix.cols() - k));
}

/// By power iteration.
double spectral_norm(const Factor::RowMatrix& upper) {
  VectorXd v = to_eigen(random_vector(Precision::f64, upper.rows(), 0));
  double norm = 0;
  for (int iteration = 0; iteration < 30; ++iteration) {
    v.normalize();
    VectorXd next = VectorXd::Zero(v.size());
    for (Index k = 0; k < v.size(); ++k) {
      const Range rest{static_cast<std::size_t>(k), static_cast<std::size_t>(v.size())};
      const View row = from_diagonal(upper, k);
      add_scaled(dot(row, view_of(v)[rest]), row, view_of(next)[rest]);
    }
    v = std::move(next);
    if (!(std::exchange(norm, std::sqrt(v.norm())) < 0.99 * std::sqrt(v.norm()))) break;
  }
  return norm;
}

}  // namespace

void require_room_for_factors(const Planning& planning) {
  const std::size_t unknowns = planning.problem.description().unknowns;
  require_memory(8 * 8 * claimed_count({unknowns, unknowns}),
                 fmt::format("the QR factor of {} unknowns that method.name asks for", unknowns));
}

VectorXd column_norms(const Triangle& triangle) {
  VectorXd squares = VectorXd::Zero(static_cast<Index>(triangle.unknowns()));
  for (Index k = 0; k < squares.size(); ++k)
    squares += Eigen::Map<const VectorXd>(triangle.row(k).data(), squares.size()).cwiseAbs2();
  return without_vanishing(squares).cwiseSqrt();
}

Factor::Factor(const Triangle& triangle, double epsilon, double rows)
    : norms(column_norms(triangle)) {
  const auto n = static_cast<Index>(triangle.unknowns());
  basis_.resize(n, n);
  rhs_.resize(n);
  for (Index k = 0; k < n; ++k) {
    basis_.row(k) = Eigen::Map<const VectorXd>(triangle.row(k).data(), n);
    rhs_[k] = triangle.row(k).back();
  }
  least_square = std::pow(triangle.row(n).back(), 2);
  if (!std::isfinite(norms.sum() + rhs_.squaredNorm() + least_square))
    throw solver_error("the squares of the derivative or the data overflow; choose other units");
  units_ = (norms.array() > 0).select(norms, 1);
  const VectorXd scales = units_.cwiseInverse();
  basis_.array().rowwise() *= scales.transpose().array();
  order_.resize(n);
  std::iota(order_.begin(), order_.end(), 0);
  // The rounding of the data, or that of the reflections, which grows with both sizes.
  const double tolerance =
      std::max(4 * epsilon, 4 * DBL_EPSILON * std::max(static_cast<double>(n), std::sqrt(rows)));
  if (basis_.diagonal().cwiseAbs().minCoeff() < tolerance || !(condition() * tolerance < 1))
    find_basis(tolerance);
}

void Factor::find_basis(double tolerance) {
  const Index n = basis_.cols();
  std::vector<Index> used;
  for (Index k = 0; k < n; ++k) {
    if (basis_(k, k) != 0 || k == 0) used.push_back(k);
  }
  const Eigen::ColPivHouseholderQR<MatrixXd> qr(basis_(used, Eigen::all));
  const MatrixXd& upper = qr.matrixQR();
  Index rank = 0;
  while (rank < upper.rows() && std::abs(upper(rank, rank)) > tolerance) ++rank;
  const VectorXd turned = qr.householderQ().transpose() * VectorXd(rhs_(used));
  rhs_ = turned.head(rank);
  least_square += turned.tail(turned.size() - rank).squaredNorm();
  std::ranges::copy(qr.colsPermutation().indices(), order_.begin());
  basis_ = upper.topLeftCorner(rank, rank).triangularView<Eigen::Upper>();
  coupling_ = upper.topLeftCorner(rank, rank)
                  .triangularView<Eigen::Upper>()
                  .solve(upper.topRightCorner(rank, n - rank));
  // Rounding must not tie together unknowns that have nothing to do with each other: in very
  // different units, the least norm would trade one against the other.
  coupling_ = (coupling_.array().abs() > 10 * tolerance).select(coupling_, 0);
  inverse_ = {};
  condition_ = 0;
}

// By rows, which passes over the zeros of a sparse factor.
const Factor::RowMatrix& Factor::inverse() const {
  if (inverse_.rows() == rank()) return inverse_;
  inverse_ = RowMatrix::Identity(rank(), rank());
  for (Index k = rank() - 1; k >= 0; --k) {
    const MutableView own = from_diagonal(inverse_, k);
    for (Index j = k + 1; j < rank(); ++j) {
      if (basis_(k, j) == 0) continue;
      add_scaled(-basis_(k, j), from_diagonal(inverse_, j),
                 own[{static_cast<std::size_t>(j - k), own.size}]);
    }
    scale(own, 1 / basis_(k, k));
  }
  return inverse_;
}

double Factor::condition() const {
  if (condition_ == 0)
    condition_ = rank() == 0 ? 1 : spectral_norm(basis_) * spectral_norm(inverse());
  return condition_;
}

VectorXd Factor::from_basis(const VectorXd& scaled) const {
  VectorXd x = VectorXd::Zero(norms.size());
  for (Index k = 0; k < scaled.size(); ++k) x[order_[k]] = scaled[k] / units_[order_[k]];
  return x;
}

VectorXd Factor::solution(const VectorXd& from) const {
  return nearest_alike(from_basis(basis_.triangularView<Eigen::Upper>().solve(rhs_)), from);
}

VectorXd Factor::nearest_alike(const VectorXd& x, const VectorXd& from) const {
  const Index n = norms.size();
  const Index spare = n - rank();
  if (spare == 0) return x;
  // They are x + N y, for this basis N of the null space. Its largest rows go first,
  // which keeps a factorisation accurate however their sizes differ.
  MatrixXd null = MatrixXd::Zero(n, spare);
  for (Index k = 0; k < n; ++k) {
    if (k < rank()) null.row(order_[k]) = -coupling_.row(k) / units_[order_[k]];
    if (k >= rank()) null(order_[k], k - rank()) = 1 / units_[order_[k]];
  }
  std::vector<Index> rows(order_);
  const VectorXd sizes = null.rowwise().lpNorm<Eigen::Infinity>();
  std::ranges::stable_sort(rows, std::greater<>(), [&](Index row) { return sizes[row]; });
  const Eigen::ColPivHouseholderQR<MatrixXd> qr(null(rows, Eigen::all));
  const VectorXd turned = qr.householderQ().transpose() * VectorXd((from - x)(rows));
  const VectorXd y =
      qr.matrixQR().topRows(spare).triangularView<Eigen::Upper>().solve(turned.head(spare));
  return x + null * (qr.colsPermutation() * y);
}

MatrixXd Factor::scaled_matrix() const {
  MatrixXd matrix(rank(), norms.size());
  for (Index k = 0; k < norms.size(); ++k) {
    matrix.col(order_[k]) =
        k < rank() ? VectorXd(basis_.col(k)) : VectorXd(basis_ * coupling_.col(k - rank()));
  }
  return matrix;
}

VectorXd Factor::solution(const VectorXd& from, const VectorXd& lower,
                          const VectorXd& upper) const {
  VectorXd x = solution(from);
  if (lower.size() == 0 || x == x.cwiseMax(lower).cwiseMin(upper)) return x;
  if (rank() == 0) return from;
  const Index n = norms.size();
  MatrixXd system = MatrixXd::Zero(rank() == n ? n : rank() + n, n + 1);
  system.topRows(rank()) << scaled_matrix(), rhs_;
  if (rank() < n) {
    // A pull towards `from`, so weak that it changes the fit only in the eighth digit.
    const double pull =
        1e-4 * (norms.array() > 0).select(norms, infinity).minCoeff() / noise_gain();
    system.bottomLeftCorner(n, n).diagonal() = pull * units_.cwiseInverse();
    system.col(n).tail(n) = pull * from;
  }
  const VectorXd low = lower.cwiseProduct(units_);
  const VectorXd high = upper.cwiseProduct(units_);
  const VectorXd scaled =
      solve_within_bounds(std::move(system), from.cwiseProduct(units_), low, high);
  for (Index k = 0; k < n; ++k)
    x[k] = scaled[k] <= low[k] ? lower[k] : scaled[k] >= high[k] ? upper[k] : scaled[k] / units_[k];
  return x;
}

VectorXd Factor::solve_normal(const VectorXd& g) const {
  VectorXd scaled(rank());
  for (Index k = 0; k < rank(); ++k) scaled[k] = g[order_[k]] / units_[order_[k]];
  return from_basis(inverse() * (inverse().transpose() * scaled));
}

VectorXd Factor::standard_errors() const {
  VectorXd errors = VectorXd::Constant(norms.size(), infinity);
  for (Index k = 0; k < rank(); ++k) {
    if (coupling_.cols() == 0 || coupling_.row(k).isZero(0))
      errors[order_[k]] = inverse().row(k).norm() / units_[order_[k]];
  }
  return errors;
}

}  // namespace psgd
