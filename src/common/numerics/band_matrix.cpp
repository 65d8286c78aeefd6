#include "numerics/band_matrix.hpp"

#include <cmath>

namespace psgd {

std::vector<double> BandMatrix::times(std::span<const double> x) const {
  std::vector<double> product(x.size());
  for (std::size_t row = 0; row < x.size(); ++row) {
    double sum = (*this)(row, row) * x[row];
    for (std::size_t column = first_in(row); column < row; ++column) {
      sum += (*this)(row, column) * x[column];
      product[column] += (*this)(row, column) * x[row];
    }
    product[row] = sum;
  }
  return product;
}

void BandMatrix::factorise() {
  BandMatrix& own = *this;
  for (std::size_t row = 0; row < entries_.size() / width_; ++row) {
    for (std::size_t column = first_in(row); column <= row; ++column) {
      double rest = own(row, column);
      for (std::size_t k = first_in(row); k < column; ++k) rest -= own(row, k) * own(column, k);
      own(row, column) = column == row ? std::sqrt(rest) : rest / own(column, column);
    }
  }
}

std::vector<double> BandMatrix::solve(std::vector<double> values) const {
  for (std::size_t row = 0; row < values.size(); ++row) {
    double rest = values[row];
    for (std::size_t k = first_in(row); k < row; ++k) rest -= (*this)(row, k) * values[k];
    values[row] = rest / (*this)(row, row);
  }
  for (std::size_t row = values.size(); row-- > 0;) {
    const double own = values[row] /= (*this)(row, row);
    for (std::size_t k = first_in(row); k < row; ++k) values[k] -= (*this)(row, k) * own;
  }
  return values;
}

}  // namespace psgd
