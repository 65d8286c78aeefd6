#include <Eigen/SVD>

#include "support/checks.hpp"

namespace psgd {
namespace {

using Eigen::Index;
using Eigen::VectorXd;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Matrix normal_matrix(Index rows, Index columns, std::uint64_t seed) {
  return Eigen::Map<const Matrix>(normals(rows * columns, seed).data(), rows, columns);
}

Matrix orthonormal(Index rows, Index columns, std::uint64_t seed) {
  return normal_matrix(rows, columns, seed).householderQr().householderQ() *
         Matrix::Identity(rows, columns);
}

/// A system that is built from its singular vectors, so that its solution is known.
struct System {
  explicit System(std::uint64_t seed, double most_decades) {
    const Random random(seed, Purpose::probe);
    const auto rows = static_cast<Index>(1 + random.index(0, 90));
    const auto columns = static_cast<Index>(1 + random.index(1, 40));
    const Index most = std::min(rows, columns);
    rank = random.uniform(2) < 0.6 ? most : static_cast<Index>(1 + random.index(3, most));
    const Matrix left = orthonormal(rows, rank, 3 * seed);
    const Matrix right = orthonormal(columns, rank, 3 * seed + 1);
    const VectorXd singular =
        (VectorXd::LinSpaced(rank, 0, -most_decades * random.uniform(4)) * std::log(10))
            .array()
            .exp();
    // With a null space the least norm depends on the units, and the known solution with it.
    const double decades = random.uniform(5) < 0.5 ? 0 : (rank == columns ? 8 : 1.5);
    units.resize(columns);
    for (Index k = 0; k < columns; ++k)
      units[k] = std::pow(10, decades * (2 * random.uniform(10 + k) - 1));
    matrix = left * singular.asDiagonal() * right.transpose() * units.asDiagonal();
    rhs = left * singular.cwiseProduct(normal_matrix(rank, 1, 3 * seed + 2));
    if (random.uniform(6) < 0.7)
      rhs += std::pow(10, -6 * random.uniform(7)) * normal_matrix(rows, 1, 1000000 + seed);
    const VectorXd parts = (left.transpose() * rhs).cwiseQuotient(singular);
    solution = (right * parts).cwiseQuotient(units);
    if (rank < columns) {
      solution = Eigen::MatrixXd(right.transpose() * units.asDiagonal())
                     .jacobiSvd(Eigen::ComputeThinU | Eigen::ComputeThinV)
                     .solve(parts);
    }
    // What rounding the matrix's entries does to the solution of any method.
    const double condition = 1 / singular.minCoeff();
    sensitivity =
        1e-15 * condition * (1 + condition * (matrix * solution - rhs).norm() / parts.norm());
  }

  [[nodiscard]] Result solve_with(std::vector<std::string> assignments, Inputs inputs = {}) const {
    const Shape shape{static_cast<std::size_t>(matrix.rows()),
                      static_cast<std::size_t>(matrix.cols())};
    inputs["problem.matrix"] =
        MemoryArray::of(shape, view_of(std::span(matrix.data(), matrix.size())));
    inputs["problem.rhs"] = MemoryArray::of({shape[0]}, view_of(std::span(rhs.data(), shape[0])));
    return solve(Job::parse(Catalog::standard().schema(), "[problem]\nkind = 'linear'", "job",
                            {std::move(assignments), std::move(inputs)}));
  }

  [[nodiscard]] double error_of(const VectorXd& x) const {
    return (x - solution).cwiseProduct(units).norm() / solution.cwiseProduct(units).norm();
  }

  Matrix matrix;
  VectorXd rhs;
  VectorXd units;
  VectorXd solution;
  Index rank = 0;
  double sensitivity = 0;
};

VectorXd x_of(const Result& result) {
  return Eigen::Map<const VectorXd>(to_doubles(result.x.values).data(),
                                    static_cast<Index>(result.x.values.size));
}

struct Trial {
  const char* method;
  double most_decades;  ///< of the condition number
  double least_solved;  ///< the share of the systems
};

class LeastSquares : public testing::TestWithParam<Trial> {};

TEST_P(LeastSquares, NoSolvedIsContradictedByTheKnownSolution) {
  constexpr int systems = 300;
  const Trial trial = GetParam();
  int solved = 0;
  for (std::uint64_t seed = 0; seed < systems; ++seed) {
    const System system(seed, trial.most_decades);
    const Result result = system.solve_with({fmt::format("method.name={}", trial.method),
                                             "noise.delta=0", "stop.epochs=3000",
                                             fmt::format("parallel.workers={}", 1 + seed % 3 * 2)});
    if (result.verdict != Verdict::solved) continue;
    ++solved;
    // L-BFGS does not promise the least norm.
    const VectorXd x = x_of(result);
    const bool takes_any = trial.method == std::string("lbfgs") && system.rank < x.size();
    const VectorXd fitted = system.matrix * system.solution;
    EXPECT_LT(takes_any ? (system.matrix * x - fitted).norm() / fitted.norm() : system.error_of(x),
              1e-5 + 100 * system.sensitivity)
        << "seed " << seed << ", " << system.matrix.rows() << " x " << system.matrix.cols()
        << " of rank " << system.rank << ": " << result.summary["outcome"];
    if (result.summary.contains("rank")) {
      EXPECT_EQ(result.summary["rank"], system.rank) << "seed " << seed;
    }
  }
  EXPECT_GE(solved, trial.least_solved * systems);
}

INSTANTIATE_TEST_SUITE_P(EachMethod, LeastSquares,
                         testing::Values(Trial{"auto", 9, 1}, Trial{"cg", 2, 0.97},
                                         Trial{"cg", 6, 0.6}, Trial{"lbfgs", 1.5, 0.8},
                                         Trial{"lbfgs", 5, 0.3}, Trial{"lm", 4, 0.97}),
                         [](const auto& own) {
                           return fmt::format("{}_{}", own.param.method, own.index);
                         });

TEST(LeastSquares, BoundedSolutionsMeetTheConditionsOfOptimality) {
  for (const char* method : {"method.name=qr", "method.name=lbfgs", "method.name=lm"}) {
    int held = 0;
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
      SCOPED_TRACE(fmt::format("{}, seed {}", method, seed));
      const System system(seed, 1.5);
      const auto size = static_cast<std::size_t>(system.units.size());
      VectorXd lower = -0.3 * system.units.cwiseInverse();
      const VectorXd upper = 0.5 * system.units.cwiseInverse();
      lower[0] = -infinity;
      const Result result = system.solve_with(
          {method, "noise.delta=0"},
          {{"problem.lower",
            MemoryArray::of({size}, view_of(std::span<const double>(lower.data(), size)))},
           {"problem.upper", MemoryArray::of({size}, view_of(std::span(upper.data(), size)))}});
      EXPECT_NE(result.verdict, Verdict::doubtful) << result.summary["outcome"];
      const VectorXd x = x_of(result);
      const VectorXd gradient = (system.matrix.transpose() * (system.matrix * x - system.rhs))
                                    .cwiseQuotient(system.units) /
                                system.rhs.norm();
      for (Index k = 0; k < x.size(); ++k) {
        ASSERT_TRUE(lower[k] <= x[k] && x[k] <= upper[k]);
        EXPECT_TRUE(x[k] == lower[k] || gradient[k] < 1e-7) << k << ": " << gradient[k];
        EXPECT_TRUE(x[k] == upper[k] || gradient[k] > -1e-7) << k << ": " << gradient[k];
        held += x[k] == lower[k] || x[k] == upper[k] ? 1 : 0;
      }
    }
    EXPECT_GT(held, 500);
  }
}

TEST(LeastSquares, StandardErrorsAndConditionMatchASingularValueDecomposition) {
  int compared = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const System system(seed, 4);
    const Index spare = system.matrix.rows() - system.matrix.cols();
    const double residual = (system.matrix * system.solution - system.rhs).norm();
    if (system.rank < system.matrix.cols() || spare <= 0 || residual < 1e-8) continue;
    const VectorXd norms = system.matrix.colwise().norm();
    const auto svd = Eigen::MatrixXd(system.matrix * norms.cwiseInverse().asDiagonal())
                         .jacobiSvd(Eigen::ComputeThinV);
    const VectorXd expected = (svd.matrixV() * svd.singularValues().cwiseInverse().asDiagonal())
                                  .rowwise()
                                  .norm()
                                  .cwiseQuotient(norms) *
                              residual / std::sqrt(spare);
    on_each_target([&] {
      const Result result = system.solve_with({"parallel.workers=3"});
      const std::vector<double> errors = to_doubles(result.attached("standard_errors")->values);
      for (Index k = 0; k < expected.size(); ++k) EXPECT_NEAR(errors[k] / expected[k], 1, 1e-6);
      const double condition = svd.singularValues()[0] / svd.singularValues().minCoeff();
      EXPECT_NEAR(result.summary["condition"].get<double>() / condition, 1, 0.25);
    });
    ++compared;
  }
  EXPECT_GT(compared, 10);
}

}  // namespace
}  // namespace psgd
