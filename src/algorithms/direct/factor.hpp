#pragma once

#include "passes/pass.hpp"

namespace psgd {

/// Refuses so many unknowns that their factors would not fit in memory.
void require_room_for_factors(const Planning& planning);

VectorXd column_norms(const Triangle& triangle);

/// The problem min ‖A x − b‖, from its triangle. Rank and condition are those of A with its columns
/// scaled to length 1, so they do not depend on the units of x.
class Factor {
 public:
  /// `epsilon` is the relative rounding error of A's entries, and `rows` their number.
  Factor(const Triangle& triangle, double epsilon, double rows);

  using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  VectorXd norms;  ///< of A's columns
  [[nodiscard]] Eigen::Index rank() const { return basis_.rows(); }
  /// Of the independent columns, to a few percent.
  [[nodiscard]] double condition() const;
  /// ‖A x − b‖² at the solutions.
  double least_square = 0;

  /// Of all solutions, the nearest to `from`.
  [[nodiscard]] VectorXd solution(const VectorXd& from) const;
  /// The same within bounds, which may be empty. `from` must lie within them.
  [[nodiscard]] VectorXd solution(const VectorXd& from, const VectorXd& lower,
                                  const VectorXd& upper) const;
  /// Of all vectors with the same A x as `x`, the nearest to `from`.
  [[nodiscard]] VectorXd nearest_alike(const VectorXd& x, const VectorXd& from) const;
  /// A solution of AᵀA x = g.
  [[nodiscard]] VectorXd solve_normal(const VectorXd& g) const;
  /// For noise of standard deviation 1. Infinite for an unknown that the data does not determine.
  [[nodiscard]] VectorXd standard_errors() const;
  /// The expected length that such noise adds to the scaled solution.
  [[nodiscard]] double noise_gain() const { return inverse().norm(); }

  /// A with scaled columns and b, turned into `rank` rows.
  [[nodiscard]] Eigen::MatrixXd scaled_matrix() const;
  [[nodiscard]] const VectorXd& projected_rhs() const { return rhs_; }

 private:
  void find_basis(double tolerance);
  [[nodiscard]] const RowMatrix& inverse() const;
  [[nodiscard]] VectorXd from_basis(const VectorXd& scaled) const;

  VectorXd units_;                   ///< the norms, and 1 for a column of zeros
  std::vector<Eigen::Index> order_;  ///< of the columns; the first `rank` are independent
  RowMatrix basis_;                  ///< the triangle of those
  Eigen::MatrixXd coupling_;         ///< the other columns as combinations of those
  VectorXd rhs_;
  mutable RowMatrix inverse_;  ///< of the basis, once asked for
  mutable double condition_ = 0;
};

}  // namespace psgd
