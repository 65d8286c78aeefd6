#pragma once

#include "base/share.hpp"
#include "numerics/row_matrix.hpp"
#include "problem/evaluator.hpp"

namespace psgd {

/// An equation is `block` consecutive rows of the matrix.
class LinearShard final : public Shard {
 public:
  /// `own_rows` and `rhs` are those of this share.
  LinearShard(Description own, RowMatrix own_rows, const std::vector<double>& rhs,
              std::size_t own_block, Share share);

  [[nodiscard]] std::size_t size() const override { return ceil_div(rows.rows(), block); }
  [[nodiscard]] std::size_t id(std::size_t i) const override { return share_.item(i); }
  [[nodiscard]] std::size_t values_in(std::size_t i) const override {
    return std::min(block, rows.rows() - i * block);
  }
  void data(std::size_t i, std::span<double> out) const override;
  void touched(std::span<const std::size_t> equations, std::vector<Range>& ranges) const override;
  [[nodiscard]] std::unique_ptr<Evaluator> evaluator() const override;

  /// Side by side, so that a step fetches both at once.
  struct Terms {
    double rhs;
    double squared_norm;
  };

  RowMatrix rows;
  GrowingArray<Terms> terms;
  std::size_t block;

 private:
  Share share_;
};

}  // namespace psgd
