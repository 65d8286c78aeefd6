#pragma once

#include "arrays/array_source.hpp"

namespace psgd {

/// A matrix that a format gives entry by entry.
class SparseArray : public ArraySource {
 public:
  using ArraySource::ArraySource;
  void for_each_entry(const EntryAction& action) override = 0;
  void for_each_entry_in(Range rows, const EntryAction& action) override;
  void fill_box(const Box& box, MutableView out) final;

 protected:
  /// Checks an entry, and passes it on unless it is zero.
  void emit(const EntryAction& action, double row, double column, double value) const;

 private:
  struct Entry {
    std::size_t row;
    std::size_t column;
    double value;
  };

  /// By row; filled when only a part is asked for, since more parts then follow.
  std::optional<std::vector<Entry>> entries_;
};

/// A sparse matrix as MATLAB holds it.
struct CompressedColumns {
  std::vector<double> starts;
  std::vector<double> rows;
  std::vector<double> values;
};

std::unique_ptr<ArraySource> sparse_array(const std::string& label, const Shape& shape,
                                          CompressedColumns matrix);

}  // namespace psgd
