#pragma once

#include "arrays/array_source.hpp"
#include "base/share.hpp"
#include "numerics/row_matrix.hpp"
#include "problem/description.hpp"

namespace psgd {

/// Which rows of the matrix a shard holds.
class OwnRows {
 public:
  OwnRows(Share share, std::size_t block, std::size_t all_rows, const Description& description)
      : share_(share), block_(block), description_(description) {
    const std::size_t equations = share.size(ceil_div(all_rows, block));
    if (equations > 0)
      count =
          (equations - 1) * block + std::min(block, all_rows - share.item(equations - 1) * block);
  }

  std::size_t count = 0;

  [[nodiscard]] std::size_t global(std::size_t local) const {
    return share_.item(local / block_) * block_ + local % block_;
  }

  /// Passes on the entries of these rows, with local row numbers and the columns in the order of x.
  void for_each_entry(ArraySource& matrix, const ArraySource::EntryAction& action) const {
    if (count == 0) return;
    std::size_t last_row = SIZE_MAX;
    std::size_t local = SIZE_MAX;
    matrix.for_each_entry([&](std::size_t row, std::size_t column, double value) {
      if (std::exchange(last_row, row) != row)
        local = share_.owns(row / block_) ? row / block_ / share_.count * block_ + row % block_
                                          : SIZE_MAX;
      if (local != SIZE_MAX) action(local, description_.place_of(column), value);
    });
  }

 private:
  Share share_;
  std::size_t block_;
  const Description& description_;
};

/// Each appends the own rows of `matrix` to the empty `rows`.
RowMatrix read_dense(ArraySource& matrix, const OwnRows& own, RowMatrix rows);
RowMatrix read_sparse(ArraySource& matrix, const OwnRows& own, RowMatrix rows);

}  // namespace psgd
