#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "numerics/kernels.hpp"
#include "problem/derivative.hpp"
#include "support/local_run.hpp"

namespace psgd {

/// Runs `test` with each instruction set that this processor and this build have.
template <class Test>
void on_each_target(Test&& test) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    SCOPED_TRACE(hwy::TargetName(target));
    EXPECT_STREQ(instruction_set_name(), hwy::TargetName(target));
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

/// ⟨F_i'(x) v, w⟩ by differences of width `h`, against ⟨v, F_i'(x)* w⟩, for every equation.
inline void expect_adjoint(Problem& problem, View x, double h, double tolerance) {
  const Vector v = random_vector(x.precision, x.size, 5);
  for (std::size_t i = 0; i < problem.size(); ++i) {
    const std::vector<double> w = normals(problem.values_in(i), i);
    const std::vector<double> change = *apply_derivative(problem, i, x, v, h);
    Vector pulled(x.precision, x.size);
    problem.add_adjoint(i, x, w, pulled);
    const double size = std::sqrt(squared_norm(view_of(change)) * squared_norm(view_of(w)));
    ASSERT_GT(size, 0) << "equation " << i;
    EXPECT_NEAR(dot(view_of(change), view_of(w)), dot(v, pulled), tolerance * size)
        << "equation " << i;
  }
}

/// The kind's own `take_steps` against the generic one.
inline void expect_fused_like_generic(Problem& problem, const StepRule& rule, Bounds bounds,
                                      double tolerance) {
  const std::vector<std::size_t> equations =
      Sampler(problem.group_ends(), Random(1, Purpose::sampling)).draw(Order::shuffle, 0, 24);
  const Vector start = problem.start();
  Vector fused = start;
  Vector generic = start;
  Stepper fused_stepper(rule, problem.deltas, Random(0, Purpose::theta), 0);
  Stepper generic_stepper = fused_stepper;
  problem.take_steps(fused_stepper, equations, fused, bounds);
  problem.Problem::take_steps(generic_stepper, equations, generic, bounds);
  subtract(fused, start, fused);
  subtract(generic, start, generic);
  ASSERT_GT(squared_norm(generic), 0);
  EXPECT_LT(relative_distance(fused, generic), tolerance);
  EXPECT_NEAR(fused_stepper.tally.gain, generic_stepper.tally.gain,
              tolerance * generic_stepper.tally.gain);
  EXPECT_EQ(fused_stepper.tally.skipped, generic_stepper.tally.skipped);
}

}  // namespace psgd
