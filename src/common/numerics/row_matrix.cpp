#include "numerics/row_matrix.hpp"

#include <algorithm>

namespace psgd {

void RowMatrix::append(std::span<const std::uint32_t> own_columns,
                       std::span<const double> own_values) {
  const std::size_t row = add_row(own_values.size());
  copy(view_of(own_values), values(row));
  if (sparse_) std::ranges::copy(own_columns, indices() + extent(row).begin);
}

void RowMatrix::set_precision(Precision precision) {
  if (precision == precision_) return;
  GrowingArray<std::byte> others;
  others.extend(entries() * bytes_of(precision));
  copy(values(), {others.data(), entries(), precision});
  values_ = std::move(others);
  precision_ = precision;
}

RowMatrix RowMatrix::converted() const {
  RowMatrix other(precision_, columns, !sparse_);
  with_real(precision_, [&]<class Real>(Real zero) {
    std::vector<Real> kept(columns);
    std::vector<std::uint32_t> kept_columns(columns);
    for (std::size_t row = 0; row < rows_; ++row) {
      if (sparse_) {
        const std::span<Real> out = other.values(other.add_row(columns)).as<Real>();
        std::ranges::fill(out, zero);
        for_each_in(
            row, [&](std::size_t column, auto value) { out[column] += static_cast<Real>(value); });
        continue;
      }
      std::size_t count = 0;
      for_each_in(row, [&](std::size_t column, auto value) {
        kept[count] = static_cast<Real>(value);
        kept_columns[count] = static_cast<std::uint32_t>(column);
        count += value != 0 ? 1 : 0;
      });
      std::copy_n(kept.begin(), count, other.values(other.add_row(count)).as<Real>().begin());
      std::copy_n(kept_columns.begin(), count, other.indices() + other.extent(row).begin);
    }
  });
  return other;
}

}  // namespace psgd
