#pragma once

#include <cstdint>
#include <span>

#include "numerics/vector.hpp"

namespace psgd {

/// A matrix that grows by rows, dense or in compressed sparse rows.
class RowMatrix {
 public:
  RowMatrix() = default;
  RowMatrix(Precision precision, std::size_t width, bool sparse)
      : columns(width), precision_(precision), sparse_(sparse) {
    if (sparse) starts_.push_back(0);
  }

  std::size_t columns = 0;

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t entries() const { return start(rows_); }
  [[nodiscard]] bool is_sparse() const { return sparse_; }
  [[nodiscard]] Precision precision() const { return precision_; }

  /// Appends a row with room for `count` values, and as many indices if it is sparse.
  std::size_t add_row(std::size_t count) {
    values_.extend(count * bytes_of(precision_));
    if (sparse_) {
      indices_.extend(count);
      starts_.push_back(indices_.size());
    }
    return rows_++;
  }

  /// `columns` are those of a sparse row.
  void append(std::span<const std::uint32_t> own_columns, std::span<const double> own_values);

  void keep_first(std::size_t count) {
    rows_ = std::min(rows_, count);
    values_.shrink_to(entries() * bytes_of(precision_));
    if (!sparse_) return;
    indices_.shrink_to(entries());
    starts_.shrink_to(rows_ + 1);
  }

  [[nodiscard]] Range extent(std::size_t row) const { return {start(row), start(row + 1)}; }
  [[nodiscard]] View values() const { return {values_.data(), entries(), precision_}; }
  [[nodiscard]] MutableView values() { return {values_.data(), entries(), precision_}; }
  [[nodiscard]] View values(std::size_t row) const { return values()[extent(row)]; }
  [[nodiscard]] MutableView values(std::size_t row) { return values()[extent(row)]; }
  /// Of all entries, to be taken by `extent`. A dense matrix has none.
  [[nodiscard]] const std::uint32_t* indices() const { return indices_.data(); }
  [[nodiscard]] std::uint32_t* indices() { return indices_.data(); }

  /// Where each row of a sparse matrix begins, and where the last one ends.
  [[nodiscard]] const std::size_t* starts() const { return starts_.data(); }

  /// Calls `action(column, value)` for each stored value of a row.
  template <class Action>
  void for_each_in(std::size_t row, Action&& action) const {
    const Range range = extent(row);
    values(row).visit([&](auto stored) {
      if (sparse_) {
        for (std::size_t k = 0; k < stored.size(); ++k)
          action(std::size_t{indices_[range.begin + k]}, stored[k]);
      } else {
        for (std::size_t k = 0; k < stored.size(); ++k) action(k, stored[k]);
      }
    });
  }

  /// Ask for the extent some steps before the row, which cannot be found without it.
  void prefetch_extent(std::size_t row) const {
    if (sparse_) fetch_lines(&starts_[row], 2 * sizeof(std::size_t));
  }
  void prefetch_row(std::size_t row) const {
    constexpr std::size_t most = 512;  // the processor follows a longer row by itself
    const Range range = extent(row);
    const std::size_t count = std::min(range.size(), most);
    if (count == 0) return;
    fetch_lines(values_.data() + range.begin * bytes_of(precision_), count * bytes_of(precision_));
    if (sparse_) fetch_lines(&indices_[range.begin], count * sizeof(std::uint32_t));
  }

  void set_precision(Precision precision);
  /// The same matrix, stored the other way.
  [[nodiscard]] RowMatrix converted() const;

 private:
  static void fetch_lines(const void* begin, std::size_t bytes) {
    const char* first = static_cast<const char*>(begin);
    for (std::size_t offset = 0; offset < bytes; offset += 64)
      __builtin_prefetch(first + offset, 0, 2);
    __builtin_prefetch(first + bytes - 1, 0, 2);
    asm volatile("");  // or GCC takes a function of only prefetches for one without effect
  }

  [[nodiscard]] std::size_t start(std::size_t row) const {
    return sparse_ ? starts_[row] : row * columns;
  }

  Precision precision_ = Precision::f64;
  bool sparse_ = false;
  std::size_t rows_ = 0;
  GrowingArray<std::byte> values_;
  GrowingArray<std::uint32_t> indices_;
  GrowingArray<std::size_t> starts_;
};

}  // namespace psgd
