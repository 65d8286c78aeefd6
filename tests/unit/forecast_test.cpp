#include "run/forecast.hpp"

#include <gtest/gtest.h>

namespace psgd {
namespace {

RunState after(std::uint64_t epochs, double (*residual)(double)) {
  RunState state{.done = {.steps = 10 * epochs}};
  for (std::uint64_t epoch = 0; epoch <= epochs; ++epoch) {
    state.history["step"].push_back(10 * static_cast<double>(epoch));
    state.history["residual"].push_back(residual(static_cast<double>(epoch)));
  }
  return state;
}

double fast(double epoch) { return std::exp(-epoch / 10); }
double slow(double epoch) { return 1 / (1 + epoch); }

TEST(Forecast, FollowsTheResidualAndNotTheSafetyLimit) {
  for (const auto residual : {fast, slow}) {
    const Settings settings{.epoch_steps = 10,
                            .stop = {.budget = 1000000, .discrepancy = residual(40)}};
    const double left = steps_left(after(20, residual), settings).value_or(0);
    EXPECT_GT(left, 100);
    EXPECT_LT(left, 400);
    EXPECT_FALSE(steps_left(after(0, residual), settings));
  }
}

TEST(Forecast, EndsAtTheBudget) {
  EXPECT_EQ(steps_left(after(20, slow), {.stop = {.budget = 300}}), 100);
  EXPECT_EQ(steps_left(after(20, slow), {.stop = {.budget = 300, .tolerance = 1e-9}}), 100);
}

}  // namespace
}  // namespace psgd
