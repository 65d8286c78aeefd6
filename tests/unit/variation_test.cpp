#include <Eigen/Dense>

#include "numerics/fourier_convolution.hpp"
#include "support/checks.hpp"
#include "variation/proximal.hpp"
#include "variation/search.hpp"

namespace psgd {
namespace {

/// The sum of the definition, for planes × rows × columns × channels.
std::vector<double> convolved(const std::vector<double>& patch, const Array& kernel,
                              const Shape& out) {
  std::vector<double> sums(element_count(out));
  for (std::size_t k = 0; k < sums.size(); ++k) {
    for (std::size_t tap = 0; tap < kernel.values.size(); ++tap) {
      std::size_t at = k % out[3];
      std::size_t stride = out[3];
      for (std::size_t axis = 3, pixel = k / out[3], rest = tap; axis-- > 0;) {
        at += stride * (pixel % out[axis] + kernel.shape[axis] - 1 - rest % kernel.shape[axis]);
        stride *= out[axis] + kernel.shape[axis] - 1;
        pixel /= out[axis];
        rest /= kernel.shape[axis];
      }
      sums[k] += kernel.values.as<double>()[tap] * patch[at];
    }
  }
  return sums;
}

TEST(FourierConvolution, MatchesItsDefinitionAndItsAdjointInAnySize) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    const auto draw = [&](std::uint64_t k, std::size_t most) {
      return 1 + Random(seed, Purpose::probe).index(k, most);
    };
    const bool is_deep = seed % 2 == 0;
    const Shape out{is_deep ? draw(0, 7) : 1, draw(1, 40), draw(2, 50), draw(3, 3)};
    const Shape sides{is_deep ? draw(4, 5) : 1, draw(5, 6), draw(6, 7)};
    const Array kernel{sides, Vector::copy_of(view_of(normals(element_count(sides), seed)))};
    const std::vector<double> w = normals(element_count(out), 2);
    const std::vector<double> patch =
        normals(FourierConvolution(kernel, out, Precision::f64).patch_size(), 1);
    const std::vector<double> expected = convolved(patch, kernel, out);
    const double size = std::sqrt(squared_norm(view_of(expected)) * squared_norm(view_of(w)));
    on_each_target([&] {
      for (const auto& [precision, tolerance] :
           {std::pair(Precision::f32, 1e-5), std::pair(Precision::f64, 1e-13)}) {
        FourierConvolution convolution(kernel, out, precision);
        const Vector own = converted(view_of(patch), precision);
        std::vector<double> found(w.size());
        convolution.apply(own, view_of(found));
        EXPECT_LT(relative_distance(view_of(found), view_of(expected)), tolerance) << seed;
        EXPECT_NEAR(dot(convolution.apply_adjoint(view_of(w)), own),
                    dot(view_of(expected), view_of(w)), tolerance * size)
            << seed;
      }
    });
  }
}

/// For each direction, the matrix of forward differences.
std::vector<Eigen::MatrixXd> differences(const Grid& grid) {
  const auto size = static_cast<Eigen::Index>(grid.size());
  std::vector<Eigen::MatrixXd> all;
  auto stride = static_cast<Eigen::Index>(grid.channels);
  for (const std::size_t length : {grid.columns, grid.rows, grid.planes}) {
    Eigen::MatrixXd& own = all.emplace_back(Eigen::MatrixXd::Zero(size, size));
    for (Eigen::Index k = 0; k < size; ++k) {
      if (static_cast<std::size_t>(k / stride) % length + 1 == length) continue;
      own(k, k) = -1;
      own(k, k + stride) = 1;
    }
    stride *= static_cast<Eigen::Index>(length);
  }
  all.resize(grid.directions());
  return all;
}

/// Denoises y by steps, and returns the objective less that of the dual problem, over the first.
double gap_after_steps(const Grid& grid, Penalty penalty, Bounds bounds) {
  const auto size = static_cast<Eigen::Index>(grid.size());
  const std::vector<double> data = normals(grid.size(), 3);
  const Eigen::Map<const Eigen::VectorXd> y(data.data(), size);
  std::vector<Eigen::VectorXd> fields(2 + grid.directions(), Eigen::VectorXd::Zero(size));
  const auto view = [](Eigen::VectorXd& own) { return view_of(std::span(own.data(), own.size())); };
  Iterates iterates{view(fields[0]), view(fields[1]), {}};
  for (Eigen::VectorXd& dual : std::span(fields).subspan(2)) iterates.dual.push_back(view(dual));
  const std::vector<double> ones(grid.size(), 1);
  for (int step = 0; step < 3000; ++step) {
    const double age = step % 100;
    Eigen::VectorXd gradient = fields[1] - y;
    take_proximal_step(grid, {0, grid.rows},
                       {.penalty = penalty,
                        .momentum = age / (age + 3),
                        .reach = 1 + age / 2,
                        .balance = 1,
                        .clip_reach = 1 + age / 2,
                        .bounds = bounds},
                       view_of(ones), view(gradient), view(gradient), iterates);
  }
  const auto channels = static_cast<Eigen::Index>(grid.channels);
  Eigen::ArrayXd squares = Eigen::ArrayXd::Zero(size / channels);
  Eigen::ArrayXd dual_squares = squares;
  Eigen::VectorXd force = Eigen::VectorXd::Zero(size);
  for (std::size_t k = 2; const Eigen::MatrixXd& difference : differences(grid)) {
    const Eigen::VectorXd slopes = difference * fields[0];
    squares +=
        slopes.reshaped(channels, squares.size()).colwise().squaredNorm().transpose().array();
    dual_squares +=
        fields[k].reshaped(channels, squares.size()).colwise().squaredNorm().transpose().array();
    force += penalty.weight * difference.transpose() * fields[k++];
  }
  EXPECT_LE(dual_squares.maxCoeff(), 1 + 1e-12);
  const double huber =
      (squares.sqrt() < penalty.rounding)
          .select(squares / (2 * penalty.rounding), squares.sqrt() - penalty.rounding / 2)
          .sum();
  EXPECT_NEAR(variation_of(grid, {0, grid.rows}, grid.rows, iterates.x, penalty.rounding).rounded,
              huber, 1e-9);
  const Eigen::VectorXd nearest = (y - force).cwiseMax(bounds.lower).cwiseMin(bounds.upper);
  const double primal = (fields[0] - y).squaredNorm() / 2 + penalty.weight * huber;
  const double dual = (nearest - y).squaredNorm() / 2 + force.dot(nearest) -
                      penalty.weight * penalty.rounding / 2 * dual_squares.sum();
  return (primal - dual) / primal;
}

TEST(ProximalStep, ClosesTheDualityGapInOneToThreeDimensionsAndInColour) {
  for (const auto& [shape, has_channels] : std::vector<std::pair<Shape, bool>>{{{45}, false},
                                                                               {{7, 19}, false},
                                                                               {{4, 5, 9}, false},
                                                                               {{6, 11, 3}, true},
                                                                               {{21, 1}, false}}) {
    const Grid grid({.shape = shape, .has_channels = has_channels}, {});
    on_each_target([&] {
      EXPECT_NEAR(gap_after_steps(grid, {0.3, 0}, {}), 0, 1e-5);
      EXPECT_NEAR(gap_after_steps(grid, {0.5, 0.4}, {-0.2, 0.6}), 0, 1e-5);
    });
  }
}

/// Runs a search in which each candidate has the given quality.
Candidate outcome(const std::function<Quality(const Candidate&)>& quality_of) {
  const PenalisedFit fit{.grid = Grid({.shape = {8, 8}}, {})};
  const Scales scales{.noise = 1, .known_noise = 1, .cautious_weight = 1, .tie = 0.004};
  Search search(fit, scales);
  while (const auto next = search.next()) search.trials.push_back({*next, quality_of(*next)});
  return search.choice();
}

double parabola(const Candidate& own, double best) {
  return 1 + 0.2 * std::pow(std::log(own.penalty.weight / best), 2);
}

TEST(Search, FindsTheBestWeightFromAboveAndFromBelow) {
  for (const double best : {0.03, 0.4, 2.0, 3.3, 25.0}) {
    const Candidate found = outcome([&](const Candidate& own) {
      return Quality{parabola(own, best) + own.penalty.rounding, 1, 0.1, 0.05};
    });
    EXPECT_EQ(found.penalty.rounding, 0);
    EXPECT_NEAR(std::log(found.penalty.weight / best), 0, 0.35) << best;
  }
}

TEST(Search, GivesATieToTheRoundingOnlyInASmoothImage) {
  for (const double density : {0.05, 0.5}) {
    const Candidate found = outcome([&](const Candidate& own) {
      return Quality{std::pow(parabola(own, 2), 0.1), 1, 0.1, density};
    });
    EXPECT_EQ(found.penalty.rounding > 0, density == 0.5);
  }
}

TEST(Search, DoesNotFollowAScoreIntoTheNoise) {
  const Candidate found = outcome([](const Candidate& own) {
    return Quality{1 + own.penalty.weight / 10, own.penalty.weight, 0.1, 0.5};
  });
  EXPECT_GT(found.penalty.weight, 0.25);
}

}  // namespace
}  // namespace psgd
