#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/collective.hpp"
#include "method/stepper.hpp"
#include "numerics/array.hpp"
#include "numerics/region.hpp"
#include "options/job.hpp"
#include "problem/description.hpp"
#include "problem/measurement.hpp"

namespace psgd {

/// One shard of the equations F_i(x) = y_i. An index `i` is local to the shard. The server holds a
/// problem with no equations. A kind overrides the first group of functions; the others have
/// generic forms built on those.
class Problem {
 public:
  Problem();
  virtual ~Problem() = default;
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  Description description;
  /// The first iterate; zeros unless the kind or the job replaces this. One that is made from the
  /// data is known only to the leader.
  std::function<Vector()> start;
  /// The noise level of each equation in the weighted norm, or nothing for exact data.
  std::vector<double> deltas;

  [[nodiscard]] virtual std::size_t size() const = 0;
  /// The equation's number among all equations.
  [[nodiscard]] virtual std::size_t id(std::size_t i) const = 0;
  [[nodiscard]] virtual std::size_t values_in(std::size_t i) const = 0;
  /// out = y_i
  virtual void data(std::size_t i, std::span<double> out) const = 0;
  /// out = F_i(x). Returns false where F_i cannot be evaluated.
  virtual bool forward(std::size_t i, View x, std::span<double> out) = 0;
  /// out += F_i'(x)* w
  virtual bool add_adjoint(std::size_t i, View x, std::span<const double> w, MutableView out) = 0;

  /// Appends the parts of x that the equations read or write.
  virtual void touched(std::span<const std::size_t> equations, std::vector<Range>& ranges) const;
  /// The ends of runs of equations that touch the same part of x.
  [[nodiscard]] virtual std::vector<std::size_t> group_ends() const { return {size()}; }

  /// r ← W r, for a weighted data norm ⟨r, W r⟩.
  virtual void weigh(std::size_t /*i*/, std::span<double> /*r*/) {}
  /// The values that are not left out, and the trace of W over them.
  [[nodiscard]] virtual double used_values(std::size_t i) const {
    return static_cast<double>(values_in(i));
  }
  [[nodiscard]] virtual double weight_trace(std::size_t i) const { return used_values(i); }
  /// The squared Frobenius norm of each F_i' at the start; by default a random estimate.
  virtual std::vector<double> squared_norms();

  /// For `[simulate]`.
  virtual void set_data(std::size_t i, std::span<const double> y);
  /// Called on all ranks once the data is final.
  virtual void study_data(Collective& /*collective*/) {}
  /// Standard deviations of one value.
  struct Misfit {
    double noise = 0;
    double model = 0;  ///< what the discrete model cannot represent
  };
  /// Nothing unless the kind can tell them from the data.
  virtual std::optional<Misfit> estimate_misfit(Collective& /*collective*/) { return std::nullopt; }
  /// Lets the kind adapt its defaults to the norm of noise and model error, relative to the data's.
  virtual void adapt_to_misfit(Job& /*job*/, double /*relative*/) {}
  /// Each equation's noise level, if the kind was told it.
  [[nodiscard]] virtual std::optional<double> own_delta(std::size_t /*i*/) const {
    return std::nullopt;
  }

  /// One step for each of `equations`, in place.
  virtual void take_steps(Stepper& stepper, std::span<const std::size_t> equations, MutableView x,
                          Bounds bounds);
  /// Adds the gradient of all equations to `gradient`, unless that is empty.
  virtual Measurement sweep(View x, MutableView gradient);
  /// out += Σ F_i'(x)* w_i, for the w_i of all equations one after another.
  virtual void add_all_adjoints(View x, std::span<const double> w, MutableView out);
  /// Unless `thorough`, a kind may estimate the residual from a sample of the equations.
  virtual Measurement measure(View x, bool /*thorough*/) { return sweep(x, {}); }

  /// These three run on the server.
  [[nodiscard]] virtual Metrics metrics(const Measurement& /*total*/) const { return {}; }
  /// The result for an iterate, where the two differ.
  virtual std::optional<Vector> present(View /*x*/) { return std::nullopt; }
  virtual Attachments attachments(View /*x*/, const Measurement& /*total*/) { return {}; }

  [[nodiscard]] Region region_of(std::span<const std::size_t> equations) const;
  /// All that this shard touches.
  [[nodiscard]] Region footprint() const;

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
  /// Leaves W (F_i(x) − y_i) in `weighted_residual_`.
  std::optional<Squares> find_residual(std::size_t i, View x);

  std::vector<double> weighted_residual_;

 private:
  std::vector<double> residual_;
  Vector gradient_;
};

/// Replaces `values` by their sum over the collective.
void sum_over(Collective& collective, MutableView values);

/// The start as the leader has it, on every member.
Vector leaders_start(Problem& problem, Collective& collective);

}  // namespace psgd
