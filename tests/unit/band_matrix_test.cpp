#include "numerics/band_matrix.hpp"

#include <gtest/gtest.h>

#include <Eigen/Dense>

#include "base/random.hpp"

namespace psgd {
namespace {

TEST(BandMatrix, AgreesWithADenseOne) {
  for (const auto& [size, width] : {std::pair(1, 1), std::pair(3, 5), std::pair(30, 7)}) {
    const std::vector<double> draws = Random(size, Purpose::probe).normals(size * width + size, 1);
    BandMatrix band(size, width);
    Eigen::MatrixXd dense = Eigen::MatrixXd::Zero(size, size);
    for (int row = 0; row < size; ++row) {
      for (int off = 0; off < width && off <= row; ++off)
        dense(row - off, row) = dense(row, row - off) = band(row, row - off) =
            draws[row * width + off] + (off == 0 ? 20 : 0);
    }
    const std::vector<double> x(draws.end() - size, draws.end());
    const Eigen::Map<const Eigen::VectorXd> same(x.data(), size);
    const auto as_eigen = [&](std::vector<double> values) -> Eigen::VectorXd {
      return Eigen::Map<Eigen::VectorXd>(values.data(), same.size());
    };
    EXPECT_TRUE(as_eigen(band.times(x)).isApprox(dense * same));
    band.factorise();
    EXPECT_TRUE(as_eigen(band.solve(x)).isApprox(dense.llt().solve(same)));
  }
}

}  // namespace
}  // namespace psgd
