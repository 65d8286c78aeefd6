#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "problem/measurement.hpp"
#include "problem/shard.hpp"
#include "problem/stepper.hpp"

namespace psgd {

/// Applies the equations of a shard, and owns the scratch for it. A kind gives `forward` and
/// `add_adjoint`; the other functions have generic forms built on those.
class Evaluator {
 public:
  explicit Evaluator(const Shard& own) : shard(own) {}
  virtual ~Evaluator() = default;
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;

  const Shard& shard;

  /// out = F_i(x). Returns false where F_i cannot be evaluated.
  virtual bool forward(std::size_t i, View x, std::span<double> out) = 0;
  /// out += F_i'(x)* w
  virtual bool add_adjoint(std::size_t i, View x, std::span<const double> w, MutableView out) = 0;
  /// r ← W r, for a weighted data norm ⟨r, W r⟩.
  virtual void weigh(std::size_t /*i*/, std::span<double> /*r*/) {}

  /// Says that every equation is about to be evaluated at x, and whether half the digits of the
  /// derivative will do.
  virtual void expect_all(View /*x*/, bool /*is_rough*/) {}

  /// Calls `take(i, F_i(x))` for all equations, in any order. Returns one that cannot be evaluated.
  using Take = std::function<void(std::size_t i, std::span<const double> values)>;
  virtual std::optional<std::size_t> forward_all(View x, const Take& take);

  /// One step for each of `equations`, in place.
  virtual void take_steps(Stepper& stepper, std::span<const std::size_t> equations, MutableView x,
                          Bounds bounds);
  /// Measures all equations, and adds their gradient to `gradient` unless that is empty.
  virtual Measurement sweep(View x, MutableView gradient);
  /// What a routine evaluation needs; it may be partial.
  virtual Measurement survey(View x) { return sweep(x, {}); }
  /// out += Σ F_i'(x)* w_i, for the w_i of all equations one after another.
  virtual void add_all_adjoints(View x, std::span<const double> w, MutableView out);
  /// Turns an equation's F_i(x), in the precision of x, into some w_i.
  using Response = std::function<void(std::size_t i, MutableView values)>;
  /// out += Σ F_i'(x)* w_i over `equations`, which are those of one image. Returns how many of them
  /// cannot be evaluated.
  virtual std::size_t add_responses(std::span<const std::size_t> equations, View x,
                                    const Response& respond, MutableView out);
  /// The same for several images, as `Structure::company` allows. What it adds for one of them must
  /// not depend on the others, even by rounding.
  virtual std::size_t add_responses_in_company(std::span<const std::size_t> equations, View x,
                                               const Response& respond, MutableView out) {
    return add_responses(equations, x, respond, out);
  }
  /// The squared Frobenius norm of each F_i'(x); by default a random estimate.
  virtual std::vector<double> squared_norms(View x);

  /// Gives the row for one of an equation's values: a zero for each unknown.
  using RowStore = std::function<std::span<double>(std::size_t value)>;
  /// Writes the rows of F_i'(x), in their order.
  virtual bool derivative_rows(std::size_t i, View x, const RowStore& row);
  /// out_j += factor ‖column j of F_i'(x)‖²; by default a random estimate if F_i has many values.
  virtual void add_column_squares(std::size_t i, View x, double factor, std::span<double> out);
  /// The same for all equations, with a factor for each, or with none.
  virtual void add_all_column_squares(View x, std::span<const double> factors,
                                      std::span<double> out);
  /// For a matrix A: out += Aᵀ A v. Returns ‖A v‖².
  virtual double add_normal_product(View v, MutableView out);

  struct Step {
    double length = 0;
    View gradient;  ///< as long as x, valid on the equation's region until the next call
  };
  /// The step that `stepper` would take on one equation, whose region is given.
  Step find_step(Stepper& stepper, std::size_t i, View x, const Region& region);

 protected:
  struct Squares {
    double plain = 0;
    double weighted = 0;
  };
  /// Turns F_i(x) into W (F_i(x) − y_i).
  Squares weigh_residual(std::size_t i, std::span<double> values);
  /// Leaves W (F_i(x) − y_i) in `weighted_residual_`, or whatever the adjoint is to be applied to.
  virtual std::optional<Squares> find_residual(std::size_t i, View x);

  /// For values in double precision, whatever that of x.
  void respond_in_place(const Response& respond, std::size_t i, std::span<double> values);

  std::vector<double> weighted_residual_;

 private:
  /// Leaves F_i'(x)* w in `gradient_`, on the region that it returns; nothing where that fails.
  std::optional<Region> pull_back(std::size_t i, View x, std::span<const double> w);
  /// The same for random signs as w, so that the squares estimate those of the columns.
  std::optional<Region> pull_back_signs(std::size_t i, View x);

  std::vector<double> residual_;
  std::vector<double> plain_residual_;
  Vector gradient_;
  std::vector<float> single_;
};

}  // namespace psgd
