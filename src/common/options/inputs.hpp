#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "numerics/vector.hpp"

namespace psgd {

/// The caller's array, in place of a file. It is not copied, so it must outlive the job.
struct MemoryArray {
  Shape shape;
  View values;  ///< row-major; of a sparse matrix, the stored entries

  /// Compressed sparse rows, as in SciPy. Both are empty for a dense array.
  std::span<const std::int64_t> row_starts;
  std::span<const std::int64_t> columns;

  [[nodiscard]] bool is_sparse() const { return !row_starts.empty(); }
};

/// By the key that would name the file, such as "problem.truth".
using Inputs = std::map<std::string, MemoryArray>;

}  // namespace psgd
