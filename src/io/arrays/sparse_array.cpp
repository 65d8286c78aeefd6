#include "arrays/sparse_array.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace psgd {
namespace {

class ByColumns final : public SparseArray {
 public:
  ByColumns(const std::string& name, const Shape& matrix_shape, CompressedColumns matrix)
      : SparseArray(name, matrix_shape), matrix_(std::move(matrix)) {}

  [[nodiscard]] std::optional<double> stored_entries() const override {
    return matrix_.values.size();
  }

  void for_each_entry(const EntryAction& action) override {
    const auto& [starts, rows, values] = matrix_;
    for (std::size_t column = 0, k = 0; column + 1 < starts.size(); ++column) {
      if (starts[column] != static_cast<double>(k) ||
          !(starts[column + 1] <= static_cast<double>(std::min(rows.size(), values.size()))))
        throw input_error("{}: its column starts do not fit its entries; save it again", label);
      for (; static_cast<double>(k) < starts[column + 1]; ++k)
        emit(action, rows[k], static_cast<double>(column), values[k]);
    }
  }

 private:
  CompressedColumns matrix_;
};

}  // namespace

std::unique_ptr<ArraySource> sparse_array(const std::string& label, const Shape& shape,
                                          CompressedColumns matrix) {
  return std::make_unique<ByColumns>(label, shape, std::move(matrix));
}

void SparseArray::emit(const EntryAction& action, double row, double column, double value) const {
  if (!(row >= 0 && row < static_cast<double>(shape[0]) && column >= 0 &&
        column < static_cast<double>(shape[1]))) {
    throw input_error(
        "{}: the index [{}, {}] (from 0) is out of range for the shape {}; save the matrix again",
        label, row, column, format_shape(shape));
  }
  const auto i = static_cast<std::size_t>(row);
  const auto j = static_cast<std::size_t>(column);
  if (!std::isfinite(value)) throw not_finite_at(i * shape[1] + j);
  if (value != 0) action(i, j, value);
}

void SparseArray::for_each_entry_in(Range rows, const EntryAction& action) {
  if (!entries_) {
    entries_.emplace();
    for_each_entry([&](std::size_t row, std::size_t column, double value) {
      entries_->push_back({row, column, value});
    });
    std::ranges::stable_sort(*entries_, {}, &Entry::row);
  }
  auto entry = std::ranges::lower_bound(*entries_, rows.begin, {}, &Entry::row);
  for (; entry != entries_->end() && entry->row < rows.end; ++entry)
    action(entry->row, entry->column, entry->value);
}

void SparseArray::fill_box(const Box& box, MutableView out) {
  fill(out, 0);
  out.visit([&]<class Real>(std::span<Real> values) {
    const auto add = [&](std::size_t row, std::size_t column, double value) {
      if (column < box[1].begin || column >= box[1].end) return;
      values[(row - box[0].begin) * box[1].size() + column - box[1].begin] +=
          static_cast<Real>(value);
    };
    box == whole_box(shape) ? for_each_entry(add) : for_each_entry_in(box[0], add);
  });
}

}  // namespace psgd
