#include <algorithm>

#include "arrays/formats.hpp"
#include "arrays/sparse_array.hpp"
#include "base/text.hpp"

namespace psgd {
namespace {

class DenseInMemory final : public ArraySource {
 public:
  DenseInMemory(const std::string& name, MemoryArray array)
      : ArraySource(name, array.shape), array_(std::move(array)) {
    if (array_.element.kind == 'c') throw complex_data_error(label);
    if (!array_.element.is_supported())
      throw input_error("{}: its values are no real numbers; convert them", label);
    if (!array_.strides.empty()) return;
    array_.strides.resize(shape.size());
    for (std::size_t axis = shape.size(), bytes = array_.element.size; axis-- > 0;
         bytes *= shape[axis])
      array_.strides[axis] = static_cast<std::ptrdiff_t>(bytes);
  }

  void fill_box(const Box& box, MutableView out) override {
    const char* first = array_.first;
    std::vector<Run> runs;
    for (std::size_t axis = 0; axis < box.size(); ++axis) {
      const Run run{box[axis].size(), array_.strides[axis]};
      first += static_cast<std::ptrdiff_t>(box[axis].begin) * run.stride;
      if (run.count == 1) continue;
      if (!runs.empty() &&
          runs.back().stride == run.stride * static_cast<std::ptrdiff_t>(run.count)) {
        runs.back() = {runs.back().count * run.count, run.stride};
      } else {
        runs.push_back(run);
      }
    }
    copy_runs(first, runs, out);
  }

 private:
  struct Run {
    std::size_t count;
    std::ptrdiff_t stride;
  };

  void copy_runs(const char* first, std::span<const Run> runs, MutableView out) const {
    if (runs.size() <= 1)
      return array_.element.convert(first, runs.empty() ? 0 : runs[0].stride, out);
    const std::size_t width = out.size / runs[0].count;
    for (std::size_t k = 0; k < runs[0].count; ++k, first += runs[0].stride)
      copy_runs(first, runs.subspan(1), out[{k * width, (k + 1) * width}]);
  }

  MemoryArray array_;
};

class SparseInMemory final : public SparseArray {
 public:
  SparseInMemory(const std::string& name, const MemorySparse& matrix)
      : SparseArray(name, matrix.shape),
        layout_(matrix.layout),
        outer_(name, matrix.outer),
        inner_(name, matrix.inner),
        values_(name, matrix.values),
        count_(element_count(values_.shape)) {
    bool is_sound = shape.size() == 2 && values_.shape.size() == 1 && inner_.shape == values_.shape;
    if (layout_ == Layout::by_entries) {
      is_sound = is_sound && outer_.shape == values_.shape;
    } else if (is_sound) {
      starts_ = to_doubles(outer_.read_all(Precision::f64));
      is_sound = starts_.size() == shape[layout_ == Layout::by_rows ? 0 : 1] + 1 &&
                 starts_.front() == 0 && std::ranges::is_sorted(starts_) &&
                 starts_.back() == static_cast<double>(count_);
    }
    if (!is_sound) {
      throw input_error(
          "{}: its indices and values are not those of a sparse matrix of {}; correct the array",
          label, format_shape(shape));
    }
  }

  void for_each_entry(const EntryAction& action) override { emit_entries({0, count_}, 0, action); }
  void for_each_entry_in(Range rows, const EntryAction& action) override {
    if (layout_ != Layout::by_rows) return SparseArray::for_each_entry_in(rows, action);
    emit_entries({static_cast<std::size_t>(starts_[rows.begin]),
                  static_cast<std::size_t>(starts_[rows.end])},
                 rows.begin, action);
  }
  [[nodiscard]] std::optional<double> stored_entries() const override {
    return static_cast<double>(count_);
  }

 private:
  using Layout = MemorySparse::Layout;

  /// `line` is a row or column that starts no later than the first of them.
  void emit_entries(Range entries, std::size_t line, const EntryAction& action) {
    constexpr std::size_t piece = 1U << 13U;
    const bool is_listed = layout_ == Layout::by_entries;
    for (std::size_t first = entries.begin; first < entries.end; first += piece) {
      const Range part{first, std::min(entries.end, first + piece)};
      const Vector rows = is_listed ? outer_.read_rows(part, Precision::f64) : Vector();
      const Vector others = inner_.read_rows(part, Precision::f64);
      const Vector values = values_.read_rows(part, Precision::f64);
      for (std::size_t k = 0; k < part.size(); ++k) {
        while (!is_listed && starts_[line + 1] <= static_cast<double>(first + k)) ++line;
        double row = is_listed ? rows.as<double>()[k] : static_cast<double>(line);
        double column = others.as<double>()[k];
        if (layout_ == Layout::by_columns) std::swap(row, column);
        emit(action, row, column, values.as<double>()[k]);
      }
    }
  }

  Layout layout_;
  DenseInMemory outer_;
  DenseInMemory inner_;
  DenseInMemory values_;
  std::size_t count_;
  std::vector<double> starts_;
};

class TableInMemory final : public ArraySource {
 public:
  TableInMemory(const std::string& name, const MemoryTable& table)
      : ArraySource(name, {table.empty() ? 0 : element_count(table[0].values.shape), table.size()}),
        table_(table) {
    for (const TableColumn& column : table) {
      if (columns_.emplace_back(name, column.values).shape != Shape{shape[0]})
        throw input_error("{}: its columns differ in length; correct the table", label);
    }
  }

  [[nodiscard]] std::span<const TableColumn> named_columns() const override { return table_; }

  void fill_box(const Box& box, MutableView out) override {
    Vector by_columns = Vector::uninitialized(out.precision, out.size);
    const std::size_t rows = box[0].size();
    for (std::size_t k = 0; k < box[1].size(); ++k)
      columns_[box[1].begin + k].fill_box({box[0]}, by_columns[{k * rows, (k + 1) * rows}]);
    reverse_axes(by_columns, {box[1].size(), rows}, out);
  }

 private:
  MemoryTable table_;
  std::vector<DenseInMemory> columns_;
};

}  // namespace

std::unique_ptr<ArraySource> open_memory(const Source& source) {
  const Input* input = source.input.get();
  if (const auto* array = std::get_if<MemoryArray>(input))
    return std::make_unique<DenseInMemory>(source.label(), *array);
  if (const auto* matrix = std::get_if<MemorySparse>(input))
    return std::make_unique<SparseInMemory>(source.label(), *matrix);
  return std::make_unique<TableInMemory>(source.label(), std::get<MemoryTable>(*input));
}

}  // namespace psgd
