#include <Eigen/QR>

#include "support/checks.hpp"

namespace psgd {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct System {
  /// Row norms span two decades, and a share `zeros` of the entries is 0.
  System(Eigen::Index rows, Eigen::Index columns, double noise, double zeros = 0)
      : entries(normals(rows * columns, 1)), rhs(normals(rows, 2)) {
    const Random random(1, Purpose::probe);
    for (std::size_t k = 0; k < entries.size(); ++k)
      entries[k] *=
          random.uniform(k + rows) < zeros ? 0 : std::pow(100, random.uniform(k / columns));
    const Eigen::Map<Matrix> matrix(entries.data(), rows, columns);
    Eigen::Map<Eigen::VectorXd> b(rhs.data(), rows);
    const Eigen::VectorXd exact = matrix * Eigen::VectorXd::LinSpaced(columns, -1, 2);
    b = exact + noise * exact.norm() * b.normalized();
    const Eigen::VectorXd best =
        Eigen::CompleteOrthogonalDecomposition<Eigen::MatrixXd>(matrix).solve(Eigen::VectorXd(b));
    solution.assign(best.begin(), best.end());
    scratch.write_array("A.npy", {rhs.size(), solution.size()}, entries);
    scratch.write_array("b.npy", {rhs.size()}, rhs);
  }

  Scratch scratch;
  std::vector<double> entries;
  std::vector<double> rhs;
  std::vector<double> solution;  ///< least squares, of least norm
};

TEST(Linear, NoisySystemsEndAtTheLeastSquaresSolution) {
  const System system(600, 20, 0.3);
  for (const std::size_t workers : {1, 7}) {
    for (const char* block : {"problem.block=1", "problem.block=4"}) {
      const Result run = solve_on(workers, system.scratch.job(linear_job, {block}));
      EXPECT_LT(relative_distance(run.x.values, view_of(system.solution)), 1e-12)
          << workers << " workers, " << block;
      EXPECT_EQ(run.reason, StopReason::least_squares);
    }
  }
}

TEST(Linear, UnderdeterminedSystemsEndAtTheLeastNorm) {
  const System system(30, 80, 0);
  for (const std::size_t workers : {1, 7, 50}) {
    const Result run = solve_on(workers, system.scratch.job(linear_job));
    EXPECT_LT(relative_distance(run.x.values, view_of(system.solution)), 1e-12);
    EXPECT_EQ(run.reason, StopReason::tolerance);
  }
}

TEST(Linear, EveryMethodAndSamplingSolvesAConsistentSystem) {
  const Scratch scratch;
  const std::vector<double> solution = write_system(scratch, 60, 6, 1);
  for (const std::string choice :
       {"name=psgd", "name=plw", "name=plwk", "name=sgd", "name=landweber",
        "name=landweber-kaczmarz", "name=qr", "name=cg", "name=lm", "name=lbfgs",
        "sampling=uniform", "sampling=cyclic", "sampling=norm", "theta=random", "precision=single",
        "average=true"}) {
    for (const std::size_t workers : {1, 3}) {
      const Result run = solve_on(
          workers, scratch.job(linear_job + (choice == "name=sgd" ? "[method]\nstep = 0.05" : ""),
                               {"method." + choice}));
      EXPECT_LT(relative_distance(run.x.values, view_of(solution)), 1e-4)
          << choice << ", " << workers << " workers";
    }
  }
}

TEST(Linear, LandweberTakesOneOverTheLargestSingularValueSquared) {
  const Scratch scratch;
  scratch.write_array("A.npy", {3, 2}, {3, 0, 0, 2, 4, 0});
  scratch.write_array("b.npy", {3}, {1, 1, 1});
  for (const std::size_t workers : {1, 2}) {
    const auto step_of = [&](const std::string& method) {
      const Job job = scratch.job(linear_job, {"method.name=" + method});
      return *setting(solve_on(workers, job), "method.step").single<double>();
    };
    EXPECT_NEAR(step_of("landweber"), 1.0 / 25, 1e-4);
    EXPECT_NEAR(step_of("landweber-kaczmarz"), 1.0 / 16, 1e-9);
  }
}

TEST(Linear, FusedStepMatchesTheGenericOne) {
  for (const double zeros : {0.0, 0.95}) {
    const System system(40, 70, 0.1, zeros);
    const Loaded loaded(system.scratch.job(linear_job, {"noise.sigma=5"}));
    on_each_target([&] {
      for (const Bounds bounds : {Bounds{}, Bounds{-0.1, 0.5}})
        expect_fused_like_generic(loaded, {.theta = {}}, bounds, 1e-10);
    });
  }
}

}  // namespace
}  // namespace psgd
