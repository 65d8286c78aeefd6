#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "numerics/kernels.hpp"
#include "problem/derivative.hpp"
#include "row_steps/sampler.hpp"
#include "support/inputs.hpp"
#include "support/runs.hpp"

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

/// `action` must throw an Error whose message has `words`.
inline void expect_error(std::string_view words, const std::function<void()>& action) {
  try {
    action();
    ADD_FAILURE() << "no error with \"" << words << '"';
  } catch (const Error& error) {
    EXPECT_NE(std::string_view(error.what()).find(words), std::string::npos) << error.what();
  }
}

/// ⟨F_i'(x) v, w⟩ by differences of width `h`, against ⟨v, F_i'(x)* w⟩, for every equation.
inline void expect_adjoint(Evaluator& evaluator, View x, double h, double tolerance) {
  const Vector v = random_vector(x.precision, x.size, 5);
  for (std::size_t i = 0; i < evaluator.shard.size(); ++i) {
    const std::vector<double> w = normals(evaluator.shard.values_in(i), i);
    const std::vector<double> change = *apply_derivative(evaluator, i, x, v, h);
    Vector pulled(x.precision, x.size);
    evaluator.add_adjoint(i, x, w, pulled);
    const double size = std::sqrt(squared_norm(view_of(change)) * squared_norm(view_of(w)));
    ASSERT_GT(size, 0) << "equation " << i;
    EXPECT_NEAR(dot(view_of(change), view_of(w)), dot(v, pulled), tolerance * size)
        << "equation " << i;
  }
}

/// The kind's own `take_steps` against the generic one.
inline void expect_fused_like_generic(const Loaded& loaded, const StepRule& rule, Bounds bounds,
                                      double tolerance) {
  const std::vector<std::size_t> equations =
      Sampler(loaded.problem.shard->groups(), Random(1, Purpose::sampling))
          .draw(Order::shuffle, 0, 24);
  const Vector& start = loaded.start;
  Vector fused = start;
  Vector generic = start;
  Stepper fused_stepper(rule, loaded.problem.noise_levels(), Random(0, Purpose::theta), 0);
  Stepper generic_stepper = fused_stepper;
  loaded.evaluator->take_steps(fused_stepper, equations, fused, bounds);
  loaded.evaluator->Evaluator::take_steps(generic_stepper, equations, generic, bounds);
  subtract(fused, start, fused);
  subtract(generic, start, generic);
  ASSERT_GT(squared_norm(generic), 0);
  EXPECT_LT(relative_distance(fused, generic), tolerance);
  EXPECT_NEAR(fused_stepper.tally.gain, generic_stepper.tally.gain,
              tolerance * generic_stepper.tally.gain);
  EXPECT_EQ(fused_stepper.tally.skipped, generic_stepper.tally.skipped);
}

}  // namespace psgd
