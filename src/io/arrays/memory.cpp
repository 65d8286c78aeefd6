#include <algorithm>

#include "arrays/formats.hpp"
#include "arrays/sparse_array.hpp"
#include "base/text.hpp"

namespace psgd {
namespace {

class DenseInMemory final : public ArraySource {
 public:
  DenseInMemory(const std::string& name, const MemoryArray& array)
      : ArraySource(name, array.shape), values_(array.values) {
    if (values_.size != element_count(shape)) {
      throw input_error("{}: has {} values, but the shape {}; correct the array", label,
                        values_.size, format_shape(shape));
    }
  }

  void fill_box(const Box& box, MutableView out) override { copy_box(box, 0, values_, out); }

 private:
  /// `from` and `to` span the axes from `axis` on.
  void copy_box(const Box& box, std::size_t axis, View from, MutableView to) const {
    if (from.size == to.size) return copy(from, to);
    const Range range = box[axis];
    const std::size_t stride = from.size / shape[axis];
    const std::size_t width = to.size / range.size();
    if (stride == width) return copy(from[{range.begin * stride, range.end * stride}], to);
    for (std::size_t k = 0; k < range.size(); ++k) {
      const std::size_t first = (range.begin + k) * stride;
      copy_box(box, axis + 1, from[{first, first + stride}], to[{k * width, (k + 1) * width}]);
    }
  }

  View values_;
};

class SparseInMemory final : public SparseArray {
 public:
  SparseInMemory(const std::string& name, const MemoryArray& array)
      : SparseArray(name, array.shape), array_(array) {
    const auto starts = array.row_starts;
    if (shape.size() != 2 || starts.size() != shape[0] + 1 || starts.front() != 0 ||
        !std::ranges::is_sorted(starts) || std::cmp_not_equal(starts.back(), array.values.size) ||
        array.columns.size() != array.values.size) {
      throw input_error(
          "{}: its row starts, columns and values are not the compressed rows of a matrix of {}; "
          "correct the array",
          label, format_shape(shape));
    }
  }

  void for_each_entry(const EntryAction& action) override {
    array_.values.visit([&](auto values) {
      for (std::size_t row = 0; row < shape[0]; ++row) {
        for (auto k = array_.row_starts[row]; k < array_.row_starts[row + 1]; ++k)
          emit(action, static_cast<double>(row), static_cast<double>(array_.columns[k]), values[k]);
      }
    });
  }
  [[nodiscard]] std::optional<double> stored_entries() const override {
    return static_cast<double>(array_.values.size);
  }

 private:
  MemoryArray array_;
};

}  // namespace

std::unique_ptr<ArraySource> open_memory(const Source& source) {
  if (source.array->is_sparse())
    return std::make_unique<SparseInMemory>(source.label(), *source.array);
  return std::make_unique<DenseInMemory>(source.label(), *source.array);
}

}  // namespace psgd
