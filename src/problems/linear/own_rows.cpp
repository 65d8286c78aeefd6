#include "linear/own_rows.hpp"

#include <algorithm>

namespace psgd {

RowMatrix read_dense(ArraySource& matrix, const OwnRows& own, RowMatrix rows) {
  for (std::size_t row = 0; row < own.count; ++row) rows.add_row(rows.columns);
  fill(rows.values(), 0);
  std::size_t entries = 0;
  rows.values().visit([&]<class Real>(std::span<Real> values) {
    own.for_each_entry(matrix, [&](std::size_t row, std::size_t column, double value) {
      values[row * rows.columns + column] += static_cast<Real>(value);
      ++entries;
    });
  });
  return 8 * entries < rows.entries() ? rows.converted() : std::move(rows);
}

RowMatrix read_sparse(ArraySource& matrix, const OwnRows& own, RowMatrix rows) {
  struct Entry {
    std::uint32_t row;
    std::uint32_t column;
    double value;
  };
  GrowingArray<Entry> collected;
  own.for_each_entry(matrix, [&](std::size_t row, std::size_t column, double value) {
    collected.push_back(
        {checked_cast<std::uint32_t>(row), checked_cast<std::uint32_t>(column), value});
  });
  const std::span<Entry> entries = collected.span();
  if (!std::ranges::is_sorted(entries, {}, &Entry::row))
    std::ranges::sort(entries, {}, &Entry::row);
  std::vector<double> values;
  std::vector<std::uint32_t> columns;
  auto next = entries.begin();
  for (std::size_t row = 0; row < own.count; ++row) {
    const auto end =
        std::find_if(next, entries.end(), [&](const Entry& entry) { return entry.row != row; });
    std::ranges::sort(next, end, {}, &Entry::column);
    values.clear();
    columns.clear();
    for (; next != end; ++next) {
      if (columns.empty() || columns.back() != next->column) {
        columns.push_back(next->column);
        values.push_back(0);
      }
      values.back() += next->value;
    }
    copy(view_of(values), rows.values(rows.add_row(values.size())));
    std::ranges::copy(columns, rows.indices() + rows.extent(row).begin);
  }
  return rows;
}

}  // namespace psgd
