#pragma once

#include <variant>

#include "variation/proximal.hpp"

namespace psgd {

/// Asks each worker of a part for a run of steps. If it has a payload, that is the iterates on the
/// worker's window; else the worker goes on from where it was.
struct Leg {
  std::uint64_t part = 0;
  Penalty penalty;
  bool is_multiplicative = false;
  bool holds_out = false;
  bool finds_curvatures = false;  ///< in a pass before the first step
  bool measures_start = false;
  bool is_followed = false;  ///< by another for this worker, which is to take them together
  std::uint64_t batches = 1;
  std::uint64_t epochs = 1;
  std::uint64_t age = 0;  ///< steps since the momentum was last zero
  double balance = 0;
  double damping = 1;

  void fields(auto&& each) {
    each(part, penalty.weight, penalty.rounding, is_multiplicative, holds_out, finds_curvatures,
         measures_start, is_followed, batches, epochs, age, balance, damping);
  }
};

/// Within each step of a part that has several workers. From a worker, the payload is its gradient
/// where others need it, and then its iterates there. From the server it is the sum of the
/// gradients, and then the iterates on the worker's margin.
struct Overlap {
  std::uint64_t part = 0;
  void fields(auto&& each) { each(part); }
};

/// The worker may forget the part.
struct Release {
  std::uint64_t part = 0;
  void fields(auto&& each) { each(part); }
};

/// Sums over the equations of an epoch, and the variation at its end.
struct EpochSums {
  double residual_square = 0;
  double misfit = 0;    ///< the weighted squares of the values that are fitted
  double held_out = 0;  ///< those of the others
  double held_values = 0;
  double fitted_values = 0;
  double unevaluable = 0;
  Variation variation;

  void fields(auto&& each) {
    each(residual_square, misfit, held_out, held_values, fitted_values, unevaluable, variation);
  }
  void add(const EpochSums& other) {
    residual_square += other.residual_square;
    misfit += other.misfit;
    held_out += other.held_out;
    held_values += other.held_values;
    fitted_values += other.fitted_values;
    unevaluable += other.unevaluable;
    variation.add(other.variation);
  }
};

/// Ends a leg. The payload is the iterates on the rows that the worker owns.
struct LegReport {
  std::uint64_t part = 0;
  EpochSums first;  ///< if the leg asked for it
  EpochSums last;
  EpochSums all;
  void fields(auto&& each) { each(part, first, last, all); }
};

using VariationTask = std::variant<Leg, Overlap, Release>;
using VariationReply = std::variant<Overlap, LegReport>;

/// The values of several arrays on a region each, one after another.
class Bundle {
 public:
  /// Both must outlive the bundle.
  Bundle& add(const std::vector<MutableView>& arrays, const Region& region);

  [[nodiscard]] Vector pack() const;
  void unpack(View packed) const;

 private:
  std::vector<MutableView> runs_;
};

}  // namespace psgd
