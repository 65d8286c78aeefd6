// Each statement that is proven for the projective step, on F_i(x) = s(⟨a_i, z⟩ + b). With the
// slope of s between m and 1, the tangential cone constant is (1 − m) / m. Each test also shows
// that a broken step fails it.
#include "support/checks.hpp"

namespace psgd {
namespace {

constexpr std::size_t rows = 40;
constexpr std::size_t inputs = 4;

class Theory : public testing::TestWithParam<double> {
 protected:
  struct Step {
    double length;
    double gradient_square;
    double distance_before;  ///< squared, to the solution
    double distance_after;
  };

  Theory() {
    for (std::size_t i = 0; i < rows; ++i)
      norm_ = std::max(
          norm_, std::sqrt(1 + squared_norm(view_of(matrix_)[{i * inputs, (i + 1) * inputs}])));
    scratch_.write_array("A.npy", {rows, inputs}, matrix_);
  }

  [[nodiscard]] static double eta() { return (1 - GetParam()) / GetParam(); }
  [[nodiscard]] double gamma() const { return 1.5 * norm_ * (1 + eta()) / (1 - eta()); }

  /// `scale` is 1 for the step as it should be. Each y_i is off by at most `noise`.
  std::vector<Step> walk(double theta, double scale, double noise, std::size_t count,
                         std::uint64_t seed = 0) {
    std::vector<double> y(rows);
    for (std::size_t i = 0; i < rows; ++i) {
      const double t = std::inner_product(&matrix_[i * inputs], &matrix_[i * inputs] + inputs,
                                          solution_.begin(), solution_.back());
      y[i] = GetParam() * t + (1 - GetParam()) * std::clamp(t, -1.0, 1.0) +
             noise * std::sin(static_cast<double>(i * i));
    }
    scratch_.write_array("b.npy", {rows}, y);
    const Loaded loaded(scratch_.job(fmt::format(
        "kind = 'network'\ntask = 'regress'\ninputs = 'A.npy'\ntargets = 'b.npy'\nscale = 'none'\n"
        "output = {{ name = 'saturated', knee = 1, slope = {} }}\n[method]\nprecision = 'double'",
        GetParam())));
    const std::vector<double> deltas(rows, noise);
    Stepper stepper({.eta = eta(), .gamma = gamma(), .theta = theta, .theta_scale = scale}, deltas,
                    Random(0, Purpose::theta), 0);
    x_.assign(inputs + 1, 0);
    std::vector<Step> steps;
    for (const std::size_t i :
         Sampler({Group{rows}}, Random(seed, Purpose::sampling)).draw(Order::uniform, 0, count)) {
      const double before = distance();
      const Evaluator::Step step =
          loaded.evaluator->find_step(stepper, i, view_of(x_), {{0, x_.size()}});
      if (step.length == 0) continue;
      add_scaled(-step.length, step.gradient, view_of(x_));
      steps.push_back({step.length, squared_norm(step.gradient), before, distance()});
    }
    return steps;
  }

  [[nodiscard]] double distance() const {
    return squared_distance(view_of(x_), view_of(solution_));
  }

  Scratch scratch_;
  std::vector<double> matrix_ = normals(rows * inputs, 1);
  std::vector<double> solution_ = normals(inputs + 1, 2, 2);
  std::vector<double> x_;
  double norm_ = 0;  ///< C
};

TEST_P(Theory, EachStepGainsWhatIsProven) {
  const auto holds = [&](double theta, double scale, double noise) {
    const std::vector<Step> steps = walk(theta, scale, noise, 60);
    return steps.size() > 5 && std::ranges::all_of(steps, [&](const Step& step) {
             const double gain =
                 theta * (2 - theta) * std::pow(step.length / theta, 2) * step.gradient_square;
             return step.distance_before - step.distance_after >= gain - 1e-12;
           });
  };
  for (const double noise : {0.0, 0.01}) {
    for (const double theta : {0.3, 1.0, 1.9}) EXPECT_TRUE(holds(theta, 1, noise)) << theta;
    EXPECT_FALSE(holds(1, 2.5, noise));
  }
}

TEST_P(Theory, StepsAreBoundedBelow) {
  const auto holds = [&](double scale, double noise) {
    const double least =
        (1 - eta() - (noise > 0 ? norm_ * (1 + eta()) / gamma() : 0)) / (norm_ * norm_);
    const std::vector<Step> steps = walk(1, scale, noise, 100);
    return steps.size() > 5 && std::ranges::all_of(steps, [&](const Step& step) {
             return step.length >= least * (1 - 1e-12);
           });
  };
  for (const double noise : {0.0, 0.01}) {
    EXPECT_TRUE(holds(1, noise));
    EXPECT_FALSE(holds(0.2, noise));
  }
}

TEST_P(Theory, ExactDataConvergesInMeanSquare) {
  const auto mean_square = [&](double scale, std::size_t count) {
    double sum = 0;
    for (std::uint64_t seed = 0; seed < 20; ++seed)
      sum += walk(1, scale, 0, count, seed).back().distance_after / 20;
    return sum;
  };
  EXPECT_LT(mean_square(1, 40), 0.1 * mean_square(1, 10));
  EXPECT_LT(mean_square(1, 400), 1e-16);
  EXPECT_GT(mean_square(4, 100), 1);
}

TEST_P(Theory, IteratesAreStableUnderNoise) {
  const auto gap = [&](double scale, double noise) {
    walk(1, scale, 0, 100);
    const std::vector<double> exact = x_;
    walk(1, scale, noise, 100);
    return std::sqrt(squared_distance(view_of(x_), view_of(exact)));
  };
  for (const double noise : {1e-2, 1e-4, 1e-6}) EXPECT_LT(gap(1, noise), 30 * noise);
  EXPECT_GT(gap(4, 1e-4), 30 * 1e-4);
}

TEST_P(Theory, TheErrorVanishesWithTheNoiseUnderAnAPrioriStop) {
  const auto error = [&](double scale, double noise) {
    walk(1, scale, noise, static_cast<std::size_t>(std::ceil(1 / (noise * std::sqrt(rows)))));
    return std::sqrt(distance());
  };
  EXPECT_LT(error(1, 1e-3), 0.3 * error(1, 1e-2));
  EXPECT_LT(error(1, 1e-4), 0.3 * error(1, 1e-3));
  EXPECT_LT(error(1, 1e-5), 1e-3);
  EXPECT_GT(error(4, 1e-3), error(4, 1e-2));
}

INSTANTIATE_TEST_SUITE_P(LinearAndNonlinear, Theory, testing::Values(1.0, 0.8));

}  // namespace
}  // namespace psgd
