#pragma once

#include <array>

#include "passes/pass.hpp"

namespace psgd {

/// The iterates of limited-memory BFGS (Nocedal and Wright, 2006, section 7.2) on the unknowns that
/// no bound holds, with a line search along the projected step. Its iterate is the run's x.
class BfgsPath {
 public:
  explicit BfgsPath(const Fit& fit) : fit_(fit) {}

  void exchange_state(StateArchive& archive);

  /// Forgets the curvature; the next gradient must be that at x.
  void restart();
  [[nodiscard]] bool is_at_start() const { return gradient_.size() == 0; }
  /// Where the next gradient is needed.
  [[nodiscard]] VectorXd trial() const;

  enum class Event : std::uint8_t { searching, moved, stuck };
  /// The first gradient counts as a move.
  Event take(const Sums& sums);

  /// Scales the unknowns from now on; empty for no scaling.
  void set_units(VectorXd units);
  [[nodiscard]] double length_of(const VectorXd& v) const;

  [[nodiscard]] double square() const { return square_; }
  /// The gradient on the free unknowns, over the size of what it is made of.
  [[nodiscard]] double imbalance() const;
  /// An estimate of x's relative error, from the least curvature that recent steps have met.
  [[nodiscard]] double error_bound() const;

 private:
  /// More gain little, and each costs two vectors.
  static constexpr std::size_t memory = 8;

  void accept(const VectorXd& point, const Sums& sums);
  void find_direction();
  Event retry(double factor);
  [[nodiscard]] double gradient_norm() const;
  [[nodiscard]] double size() const;

  const Fit& fit_;
  VectorXd units_;

  // At x.
  VectorXd gradient_;
  double square_ = 0;
  std::uint64_t unevaluable_ = 0;

  std::array<VectorXd, memory> steps_;  ///< the newest first; empty where there is none
  std::array<VectorXd, memory> changes_;
  double least_curvature_ = infinity;
  double most_curvature_ = 0;

  VectorXd direction_;
  double reach_ = 1;
  int trials_ = 0;
  bool has_shrunk_ = false;
};

}  // namespace psgd
