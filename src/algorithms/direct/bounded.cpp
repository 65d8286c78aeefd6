#include "direct/bounded.hpp"

#include <Eigen/Householder>
#include <Eigen/Jacobi>
#include <cfloat>
#include <numeric>
#include <optional>
#include <vector>

namespace psgd {
namespace {

using Eigen::Index;
using Eigen::VectorXd;

/// The first `free_` columns of `system_` are those of the free unknowns, and are triangular. Its
/// last column is b − A x, turned like them.
class ActiveSet {
 public:
  ActiveSet(Eigen::MatrixXd system, VectorXd start, const VectorXd& lower, const VectorXd& upper)
      : x(std::move(start)),
        system_(std::move(system)),
        lower_(lower),
        upper_(upper),
        order_(x.size()),
        data_norm_(system_.col(x.size()).norm()) {
    std::iota(order_.begin(), order_.end(), 0);
    system_.col(x.size()) -= system_.leftCols(x.size()) * x;
  }

  VectorXd x;

  /// The fixed column that would lower the residual most, if by more than rounding.
  [[nodiscard]] std::optional<Index> best_to_free() const {
    const Index rows = system_.rows() - free_;
    const auto residual = system_.col(x.size()).tail(rows);
    double best_gain = 8 * DBL_EPSILON * (data_norm_ + x.norm());
    std::optional<Index> best;
    for (Index place = free_; place < x.size(); ++place) {
      const Index k = order_[place];
      const double pull = system_.col(place).tail(rows).dot(residual);
      if (pull > 0 ? x[k] >= upper_[k] : x[k] <= lower_[k]) continue;
      const double length = system_.col(place).tail(rows).norm();
      if (length < 100 * DBL_EPSILON || std::abs(pull) <= best_gain * length) continue;
      best_gain = std::abs(pull) / length;
      best = place;
    }
    return best;
  }

  void set_free(Index place) {
    swap_columns(place, free_);
    auto column = system_.col(free_).tail(system_.rows() - free_);
    double tau = 0;
    double diagonal = 0;
    VectorXd reflector(column.size() - 1);
    column.makeHouseholder(reflector, tau, diagonal);
    VectorXd scratch(x.size());
    system_.bottomRightCorner(column.size(), x.size() - free_)
        .applyHouseholderOnTheLeft(reflector, tau, scratch.data());
    column.setZero();
    column[0] = diagonal;
    ++free_;
  }

  /// Moves towards the best x for the free unknowns. Returns false if a bound came first.
  bool advance() {
    auto residual = system_.col(x.size()).head(free_);
    const VectorXd step =
        system_.topLeftCorner(free_, free_).triangularView<Eigen::Upper>().solve(residual);
    const auto bound_of = [&](Index place) {
      return (step[place] > 0 ? upper_ : lower_)[order_[place]];
    };
    double part = 1;
    std::optional<Index> blocked;
    for (Index place = 0; place < free_; ++place) {
      const double room = (bound_of(place) - x[order_[place]]) / step[place];
      if (step[place] == 0 || room >= part) continue;
      part = std::max(0.0, room);
      blocked = place;
    }
    for (Index place = 0; place < free_; ++place) x[order_[place]] += part * step[place];
    residual *= 1 - part;
    if (!blocked) return true;
    x[order_[*blocked]] = bound_of(*blocked);
    set_fixed(*blocked);
    return false;
  }

 private:
  void swap_columns(Index a, Index b) {
    system_.col(a).swap(system_.col(b));
    std::swap(order_[a], order_[b]);
  }

  void set_fixed(Index place) {
    for (--free_; place < free_; ++place) {
      swap_columns(place, place + 1);
      Eigen::JacobiRotation<double> rotation;
      rotation.makeGivens(system_(place, place), system_(place + 1, place));
      system_.rightCols(system_.cols() - place)
          .applyOnTheLeft(place, place + 1, rotation.adjoint());
      system_(place + 1, place) = 0;
    }
  }

  Eigen::MatrixXd system_;
  const VectorXd& lower_;
  const VectorXd& upper_;
  std::vector<Index> order_;
  Index free_ = 0;
  double data_norm_;
};

}  // namespace

VectorXd solve_within_bounds(Eigen::MatrixXd system, VectorXd x, const VectorXd& lower,
                             const VectorXd& upper) {
  ActiveSet set(std::move(system), std::move(x), lower, upper);
  // Only rounding can make it cycle. The caller tests the result.
  for (Index round = 0; round < 20 * (lower.size() + 5); ++round) {
    const auto place = set.best_to_free();
    if (!place) break;
    set.set_free(*place);
    while (!set.advance()) continue;
  }
  return set.x;
}

}  // namespace psgd
