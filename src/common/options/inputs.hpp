#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "numerics/element.hpp"

// What a caller may give in place of a file. No number is copied, so all must outlive the job.
namespace psgd {

struct MemoryArray {
  Shape shape;
  const char* first = nullptr;
  Element element;
  /// In bytes, for each axis; none for an array that is packed by rows.
  std::vector<std::ptrdiff_t> strides;

  /// `values` are by rows, and as many as the shape holds.
  static MemoryArray of(Shape shape, View values) {
    return {std::move(shape),
            reinterpret_cast<const char*>(values.bytes),
            Element::of(values.precision),
            {}};
  }
};

/// As in SciPy. Entries at one place add up.
struct MemorySparse {
  enum class Layout : std::uint8_t { by_rows, by_columns, by_entries };

  Shape shape;
  Layout layout = Layout::by_rows;
  MemoryArray outer;  ///< where each row or column starts; or each entry's row
  MemoryArray inner;  ///< each entry's other index
  MemoryArray values;
};

struct TableColumn {
  std::string name;
  MemoryArray values;  ///< of one axis
  /// For a column of text, whose values are places in this list, and negative where it has none.
  std::optional<std::vector<std::string>> words;
  /// Its words are categories even if they look like numbers, or like marks of a gap.
  bool is_categorical = false;
};
using MemoryTable = std::vector<TableColumn>;

/// Some rows of a caller's F. Each function fills `out`, by rows, or throws an Error.
class FunctionRows {
 public:
  virtual ~FunctionRows() = default;
  /// Returns the precision in which F gave its values.
  virtual Precision forward(std::span<const double> x, std::span<double> out) = 0;
  virtual void jacobian(std::span<const double> x, std::span<double> out) = 0;
  virtual void adjoint(std::span<const double> x, std::span<const double> w,
                       std::span<double> out) = 0;
};

/// Equations that the caller evaluates, many at a time. Several threads may call at once.
struct Functions {
  /// `data` and `unknown` are the shapes of all of F(x) and of x. No `rows` stand for all. Returns
  /// null if F cannot be given a part of its rows.
  std::function<std::unique_ptr<FunctionRows>(std::span<const std::size_t> rows, const Shape& data,
                                              const Shape& unknown)>
      bind;
  /// Ends the error of a run that finds this out too late. The caller should try again, and refuse
  /// parts.
  static constexpr std::string_view not_separable = "needs all its equations at once";
  bool has_jacobian = false;
  bool has_adjoint = false;
  Shape matrix;  ///< rows × columns, if F is linear
  /// A hash of the data that the functions are known to hold.
  std::function<double()> digest = [] { return 0.0; };
};

using Input = std::variant<MemoryArray, MemorySparse, MemoryTable, Functions>;

/// By the key that would name the file, such as "problem.truth".
using Inputs = std::map<std::string, Input>;

/// Such as "(an array of 30 × 7)": what stands for it in a stored job.
std::string placeholder_of(const Input& input);

}  // namespace psgd
