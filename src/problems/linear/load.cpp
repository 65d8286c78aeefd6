#include <algorithm>
#include <cmath>
#include <numeric>

#include "arrays/array_source.hpp"
#include "base/text.hpp"
#include "linear/linear.hpp"
#include "problem/common_options.hpp"

namespace psgd {
namespace {

/// Which rows of the matrix a shard holds.
class OwnRows {
 public:
  OwnRows(Share share, std::size_t block, std::size_t all_rows) : share_(share), block_(block) {
    const std::size_t equations = share.size(ceil_div(all_rows, block));
    if (equations > 0)
      count =
          (equations - 1) * block + std::min(block, all_rows - share.item(equations - 1) * block);
  }

  std::size_t count = 0;

  [[nodiscard]] std::size_t global(std::size_t local) const {
    return share_.item(local / block_) * block_ + local % block_;
  }

  /// Passes on the entries of these rows, with local row numbers.
  void for_each_entry(ArraySource& matrix, const ArraySource::EntryAction& action) const {
    if (count == 0) return;
    std::size_t last_row = SIZE_MAX;
    std::size_t local = SIZE_MAX;
    matrix.for_each_entry([&](std::size_t row, std::size_t column, double value) {
      if (std::exchange(last_row, row) != row)
        local = share_.owns(row / block_) ? row / block_ / share_.count * block_ + row % block_
                                          : SIZE_MAX;
      if (local != SIZE_MAX) action(local, column, value);
    });
  }

 private:
  Share share_;
  std::size_t block_;
};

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

}  // namespace

std::unique_ptr<Problem> load_linear(Job& job, Collective& collective) {
  const Precision precision = chosen_precision(job, Precision::f64);
  const auto matrix = open_array(job.required_source("problem.matrix", "the file of the matrix"));
  Shape shape = matrix->shape;
  shape.resize(std::max<std::size_t>(2, shape.size()), 1);
  if (shape.size() != 2 || element_count(shape) == 0) {
    throw input_error("{}: has the shape {}, but a matrix needs rows and columns", matrix->label,
                      format_shape(matrix->shape));
  }
  const auto workers = static_cast<double>(collective.share.count);
  const double entries = matrix->stored_entries().value_or(claimed_count(shape));
  const bool sparse = entries < claimed_count(shape) / 2;
  require_memory(entries / workers * (sparse ? 28 : 8) +
                     static_cast<double>(shape[0]) * (8 + 40 / workers) +
                     static_cast<double>(shape[1]) * 24,
                 fmt::format("{}, of shape {} with {:.0f} entries,", matrix->label,
                             format_shape(shape), entries));

  const std::size_t block = *job.count("problem.block");
  const OwnRows own(collective.share, block, shape[0]);
  std::vector<double> rhs(own.count);
  if (!simulates(job, "problem.rhs")) {
    const Source source = job.required_source("problem.rhs", "the file of the right-hand side");
    if (!collective.share.is_server()) {
      const std::vector<double> all = read_list(source, shape[0], "row of " + matrix->label);
      for (std::size_t row = 0; row < own.count; ++row) rhs[row] = all[own.global(row)];
    }
  }
  RowMatrix empty(precision, shape[1], sparse);
  auto problem = make_linear((sparse ? read_sparse : read_dense)(*matrix, own, std::move(empty)),
                             rhs, shape[0], block, collective);
  if (const std::vector<double> sizes = job.numbers("problem.shape"); !sizes.empty()) {
    const Shape image(sizes.begin(), sizes.end());
    if (image.size() > 3 || claimed_count(image) != static_cast<double>(shape[1])) {
      throw job.error_at(
          "problem.shape",
          fmt::format("give up to three sizes whose product is {}, the matrix's columns",
                      shape[1]));
    }
    problem->description.shape = image;
  }
  return problem;
}

}  // namespace psgd
