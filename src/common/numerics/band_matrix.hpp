#pragma once

#include <span>
#include <vector>

namespace psgd {

/// A symmetric matrix whose entries vanish from `width` places off the diagonal.
class BandMatrix {
 public:
  BandMatrix(std::size_t size, std::size_t width) : width_(width), entries_(size * width) {}

  /// On or below the diagonal.
  double& operator()(std::size_t row, std::size_t column) {
    return entries_[row * width_ + row - column];
  }
  double operator()(std::size_t row, std::size_t column) const {
    return entries_[row * width_ + row - column];
  }

  [[nodiscard]] std::vector<double> times(std::span<const double> x) const;
  /// A positive definite matrix becomes its Cholesky factor, with which `solve` works.
  void factorise();
  [[nodiscard]] std::vector<double> solve(std::vector<double> values) const;

 private:
  [[nodiscard]] std::size_t first_in(std::size_t row) const {
    return row < width_ ? 0 : row + 1 - width_;
  }

  std::size_t width_;
  std::vector<double> entries_;
};

}  // namespace psgd
