#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "numerics/array.hpp"
#include "options/source.hpp"

namespace psgd {

/// An array of real numbers in a file or in memory, of which a rank reads only what it needs.
class ArraySource {
 public:
  using EntryAction = std::function<void(std::size_t row, std::size_t column, double value)>;

  ArraySource(std::string name, Shape array_shape);
  virtual ~ArraySource() = default;

  const std::string label;
  const Shape shape;

  /// Row-major. A box that cannot fit in memory is refused before anything is allocated.
  Vector read(const Box& box, Precision precision);
  Vector read_rows(Range rows, Precision precision);
  Vector read_all(Precision precision) { return read(whole_box(shape), precision); }
  /// All of it; a value that is not finite is an error.
  Vector read_finite(Precision precision);

  /// The finite entries that are not zero, with the trailing axes as columns. A sparse format may
  /// give them in any order, and one place more than once: such entries add up.
  virtual void for_each_entry(const EntryAction& action) {
    for_each_entry_in({0, shape.empty() ? 1 : shape[0]}, action);
  }
  virtual void for_each_entry_in(Range rows, const EntryAction& action);
  /// How many entries a sparse format stores.
  [[nodiscard]] virtual std::optional<double> stored_entries() const { return std::nullopt; }
  /// Text that the file attaches to the array.
  [[nodiscard]] virtual std::optional<std::string> attribute(const std::string& /*name*/) const {
    return std::nullopt;
  }

  /// Of a table in memory; none for any other array.
  [[nodiscard]] virtual std::span<const TableColumn> named_columns() const { return {}; }

  /// Whether at most one axis is longer than 1.
  [[nodiscard]] bool is_vector() const;

  /// Fills `out`, which has the box's size.
  virtual void fill_box(const Box& box, MutableView out) = 0;

 protected:
  [[nodiscard]] Error not_finite_at(std::size_t flat_index) const;
};

/// Tells the format by the file's content.
std::unique_ptr<ArraySource> open_array(const Source& source);
/// The same, but it lets the `named_columns` have words.
std::unique_ptr<ArraySource> open_cells(const Source& source);

/// Ends the message for an array that should have `count` values, if text may be the cause.
std::string_view misreading_hint(const Shape& shape, std::size_t count);

/// A row or a column of `count` finite values; `what` says what each stands for.
std::vector<double> read_list(const Source& source, std::size_t count, std::string_view what);

/// For a text file, the line that tells the user how it is read.
std::optional<std::string> dialect_of(const Source& source);

/// Whether this is an HDF5 file with the named dataset, or with a broken link in its place.
bool has_dataset(const Source& source, const std::string& name);

/// Those of an HDF5 file, with its broken links; none for another source.
std::vector<std::string> dataset_names(const Source& source);

/// An HDF5 dataset that holds one text.
std::optional<std::string> read_word(const Source& source);

}  // namespace psgd
