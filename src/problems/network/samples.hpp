#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/collective.hpp"
#include "network/columns.hpp"
#include "network/encoding.hpp"
#include "numerics/row_matrix.hpp"

namespace psgd {

/// Columns of numbers; in the working precision, or until they are scaled in one that holds them.
struct Block {
  RowMatrix rows;
  /// Subtracted from each column before rounding, so that a large offset costs no digits.
  std::vector<double> origin;
};

/// One shard of the rows of a job, as they stand in its files.
struct Samples {
  Block inputs;
  Block targets;                      ///< to regress
  std::vector<std::uint32_t> labels;  ///< to classify
  std::vector<std::string> classes;
  ModelColumns columns;
  Encoding encoding;  ///< it has no features for sparse data

  std::array<std::vector<std::uint32_t>, 3> sets;  ///< the rows of each
  std::vector<std::uint64_t> numbers;              ///< of each row, among the kept rows of its file
  std::array<std::uint64_t, 3> totals{};           ///< over all shards
  std::uint64_t dropped = 0;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  std::size_t shards = 1;  ///< the workers that got rows

  [[nodiscard]] std::size_t outputs() const {
    return classes.empty() ? targets.rows.columns : classes.size();
  }
};

Samples load_samples(const NetworkOptions& options, Collective& all);

}  // namespace psgd
