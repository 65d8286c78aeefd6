#pragma once

#include <functional>
#include <memory>

#include "arrays/array_source.hpp"
#include "base/collective.hpp"
#include "options/source.hpp"
#include "text/row_parser.hpp"

namespace psgd {

/// Takes the rows of one shard.
class RowSink {
 public:
  virtual ~RowSink() = default;
  virtual void add(const Row& row) = 0;
  virtual void clear() = 0;
  /// Whether a row may list only those of its features that are not zero.
  [[nodiscard]] virtual bool takes_indices() const = 0;
};

/// Which records of a table a shard has read, in the order in which it read them.
struct RecordNumbers {
  std::uint64_t total = 0;
  Share share;
  std::vector<Range> runs;  ///< none if the records were dealt one by one

  void for_each(const std::function<void(std::uint64_t)>& action) const;
};

/// Rows of a text table or of arrays.
class RowSource {
 public:
  virtual ~RowSource() = default;

  /// Only `is_libsvm`, `columns` and `names` say anything about an array.
  TableLayout layout;
  std::string label;
  bool is_sparse = false;
  /// For each column of a table in memory that has text; see `TableColumn`. Otherwise empty.
  std::vector<bool> is_categorical;
  std::size_t known_rows = 0;  ///< zero for text
  double likely_values = 0;
  /// Of text, once it is read: the line that tells the user how.
  std::string dialect;
  bool has_skipped_lines = false;

  /// Hands this member's share of the rows to `sink`, those with missing cells too. Each share
  /// samples the whole file evenly, so a sorted file trains like a shuffled one.
  virtual RecordNumbers read(const ColumnChoice& choice, Collective& collective, RowSink& sink) = 0;
};

/// A text table, or an array with a row along its first axis.
std::unique_ptr<RowSource> open_table(const Source& source, const TableHints& hints);

/// The columns of `inputs`, followed by those of `targets`.
std::unique_ptr<RowSource> open_array_rows(std::unique_ptr<ArraySource> inputs,
                                           std::unique_ptr<ArraySource> targets,
                                           const TableHints& hints);

}  // namespace psgd
