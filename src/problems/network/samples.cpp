#include "network/samples.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "network/features.hpp"
#include "network/labels.hpp"
#include "numerics/gaps.hpp"

namespace psgd {
namespace {

/// Single precision would lose such a value, or its square, before it is scaled.
void widen_for(const std::vector<double>& values, RowMatrix& rows) {
  const auto is_extreme = [](double value) {
    return std::abs(value) > 1e18 || (value != 0 && std::abs(value) < 1e-30);
  };
  if (rows.precision() == Precision::f32 && std::ranges::count_if(values, is_extreme) > 0)
    rows.set_precision(Precision::f64);
}

/// Reads one file after another into the samples.
class Collector final : public RowSink {
 public:
  Collector(const NetworkOptions& options, Samples& samples, Collective& collective)
      : word_index(samples.columns.choice.features.size()),
        options_(options),
        samples_(samples),
        collective_(collective) {}

  LabelIndex label_index;
  WordIndex word_index;

  /// Returns how many rows all shards kept.
  std::uint64_t collect(RowSource& table, const ColumnChoice& choice) {
    const Precision precision = samples_.inputs.rows.precision();
    if (!table.is_sparse) {
      require_memory(
          {.each_worker = claimed_count({table.known_rows / collective_.share.count,
                                         table.layout.columns.size(), bytes_of(precision)})},
          table.label);
    }
    first_row_ = samples_.inputs.rows.rows();
    is_dropped_.clear();
    const RecordNumbers records = table.read(choice, collective_, *this);
    if (!table.dialect.empty()) samples_.notes.push_back(table.dialect);
    std::vector<std::uint64_t> dropped;
    samples_.numbers.reserve(samples_.inputs.rows.rows());
    std::size_t index = 0;
    records.for_each([&](std::uint64_t record) {
      (is_dropped_[index++] ? dropped : samples_.numbers).push_back(record);
    });
    dropped = collective_.gather(dropped);
    std::ranges::sort(dropped);
    for (std::size_t row = first_row_; row < samples_.numbers.size() && !dropped.empty(); ++row) {
      samples_.numbers[row] -=
          std::ranges::lower_bound(dropped, samples_.numbers[row]) - dropped.begin();
    }
    samples_.dropped += dropped.size();
    if (records.total == dropped.size()) {
      throw input_error(
          "{}: each of its {} rows has a missing value in {}", table.label, records.total,
          options_.fills ? "the target; name another with problem.target"
                         : "a used column; leave that column out with problem.ignore");
    }
    return records.total - dropped.size();
  }

  void add(const Row& row) override {
    is_dropped_.push_back(row.lacks_target || (row.lacks_feature && !options_.fills));
    if (is_dropped_.back()) return;
    samples_.inputs.rows.is_sparse() ? append_sparse(row) : append_features(row);
    if (samples_.columns.choice.target_is_label)
      return samples_.labels.push_back(label_index.number_of(row.label));
    values_ = row.targets;
    append_dense(samples_.targets);
  }

  [[nodiscard]] bool takes_indices() const override { return samples_.inputs.rows.is_sparse(); }

  void clear() override {
    is_dropped_.clear();
    samples_.inputs.rows.keep_first(first_row_);
    samples_.targets.rows.keep_first(first_row_);
    samples_.labels.resize(std::min(first_row_, samples_.labels.size()));
    if (first_row_ == 0) label_index = {};
  }

 private:
  /// Takes `values_`. A column's origin is its first number.
  void append_dense(Block& block) {
    block.origin.resize(values_.size(), NAN);
    for (std::size_t k = 0; k < values_.size(); ++k) {
      block.origin[k] = std::isnan(block.origin[k]) ? values_[k] : block.origin[k];
      values_[k] -= block.origin[k];
    }
    widen_for(values_, block.rows);
    block.rows.append({}, values_);
  }

  void append_features(const Row& row) {
    const ColumnChoice& choice = samples_.columns.choice;
    values_ = row.features;
    samples_.inputs.origin.resize(values_.size(), NAN);
    for (std::size_t k = 0; k < choice.categories.size(); ++k) {
      if (!choice.categories[k]) continue;
      samples_.inputs.origin[k] = 0;
      if (!std::isnan(values_[k])) values_[k] = word_index.number_of(k, row.words[k]);
    }
    append_dense(samples_.inputs);
  }

  /// A missing value counts as one that is not listed.
  void append_sparse(const Row& row) {
    indices_.clear();
    values_.clear();
    for (std::size_t k = 0; k < row.features.size(); ++k) {
      const double value = std::isnan(row.features[k]) ? 0 : row.features[k];
      if (row.indices.empty() && value == 0) continue;
      indices_.push_back(row.indices.empty() ? static_cast<std::uint32_t>(k) : row.indices[k]);
      values_.push_back(value);
    }
    widen_for(values_, samples_.inputs.rows);
    samples_.inputs.rows.append(indices_, values_);
  }

  const NetworkOptions& options_;
  Samples& samples_;
  Collective& collective_;
  std::size_t first_row_ = 0;
  std::vector<bool> is_dropped_;
  std::vector<std::uint32_t> indices_;
  std::vector<double> values_;
};

struct OpenedRows {
  std::unique_ptr<RowSource> table;
  std::size_t array_targets = 0;
};

OpenedRows open_rows(const RowFiles& files, const TableHints& hints) {
  if (!files.targets) return {open_table(files.inputs, hints)};
  auto inputs = open_cells(files.inputs);
  auto targets = open_cells(*files.targets);
  const std::size_t width = inputs->shape.empty() || inputs->shape[0] == 0
                                ? 0
                                : element_count(inputs->shape) / inputs->shape[0];
  OpenedRows opened{open_array_rows(std::move(inputs), std::move(targets), hints)};
  opened.array_targets = opened.table->layout.columns.size() - width;

  return opened;
}

void split_rows(const NetworkOptions& options, Samples& samples, std::uint64_t rows) {
  const auto asked = [&](Set set) {
    const double value = options.rows[set];
    return static_cast<std::uint64_t>(
        value >= 1 || value == 0 ? std::min(value, 1e18)
                                 : std::max(1.0, std::round(value * static_cast<double>(rows))));
  };
  auto& totals = samples.totals;
  totals = {asked(train), asked(validation), asked(test)};
  const std::uint64_t held = totals[validation] + totals[test];
  // Fractions that add up to 1 may round to a row too many.
  if (held < rows &&
      (totals[train] == 0 || (options.rows[train] < 1 && totals[train] + held <= rows + 2))) {
    totals[train] = std::min(totals[train] == 0 ? rows : totals[train], rows - held);
  }
  if (totals[train] == 0 || totals[train] + held > rows) {
    throw input_error(
        "{}: train_rows, validation_rows and test_rows ask for {} rows, but the data has {} usable "
        "ones; lower them",
        options.job_name(), std::max<std::uint64_t>(totals[train], 1) + held, rows);
  }
  const bool shuffled = options.splits_at_random && totals[train] < rows;
  const Permutation shuffle(rows, Random(options.seed, Purpose::split), 0);
  samples.sets[train].reserve(samples.numbers.size());
  for (std::size_t row = 0; row < samples.numbers.size(); ++row) {
    const std::uint64_t place = shuffled ? shuffle(samples.numbers[row]) : samples.numbers[row];
    const Set set = place >= rows - totals[test] ? test : place >= rows - held ? validation : train;
    if (set != train || place < totals[train])
      samples.sets[set].push_back(checked_cast<std::uint32_t>(row));
  }
  if (held > 0)
    samples.notes.push_back(
        fmt::format("held-out rows are taken {}", shuffled ? "at random" : "from the tail"));
}

/// Numbers the features of LIBSVM text from 0, and zeroes those that the job leaves out.
void finish_libsvm(const NetworkOptions& options, Samples& samples, Collective& collective) {
  RowMatrix& rows = samples.inputs.rows;
  const std::span indices(rows.indices(), rows.entries());
  samples.columns.first_index =
      collective.max(std::ranges::count(indices, 0U) > 0 ? 1 : 0) > 0 ? 0 : 1;
  for (std::uint32_t& index : indices)
    index -= static_cast<std::uint32_t>(samples.columns.first_index);
  rows.columns =
      static_cast<std::size_t>(collective.max(indices.empty() ? 0 : std::ranges::max(indices))) + 1;
  require_memory(200 * static_cast<double>(rows.columns),
                 fmt::format("a table with {} features", rows.columns));
  const std::vector<bool> used = used_features(options, rows.columns);
  rows.values().visit([&](auto values) {
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = used[indices[k]] ? values[k] : 0;
  });
}

void warn_of_odd_classes(Samples& samples, Collective& collective) {
  std::vector<double> rows(samples.classes.size());
  for (const std::size_t row : samples.sets[train]) ++rows[samples.labels[row]];
  collective.reduce(rows);
  std::vector<std::string> untrained;
  std::vector<std::string> alike;
  std::set<std::string> keys;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const std::string& name = samples.classes[k];
    if (rows[k] == 0) untrained.push_back(excerpt(name));
    if (name.size() > 1 && !keys.insert(lower_case(name)).second) alike.push_back(excerpt(name));
  }
  if (!untrained.empty())
    samples.warnings.push_back("no training row has these labels, so they are never predicted: " +
                               listed(untrained));
  if (!alike.empty())
    samples.warnings.push_back(
        "these labels differ from others only in letter case, and are classes of their own: " +
        listed(alike));
  if (rows.size() > 50 && 5 * rows.size() > samples.totals[train])
    samples.warnings.push_back(fmt::format(
        R"(the target has {} labels, with few rows each; if it is a quantity, use "regress")",
        rows.size()));
}

void finish_classes(const NetworkOptions& options, Samples& samples, const Collector& collector,
                    Collective& collective) {
  samples.classes = collector.label_index.agree(samples.labels, collective);
  if (samples.classes.size() < 2)
    throw options.error_at("problem.task", "every row has the label \"" +
                                               excerpt(samples.classes[0]) +
                                               "\"; with one class there is nothing to classify");
  if (samples.classes.size() > 50 && 2 * samples.classes.size() > samples.totals[train] +
                                                                      samples.totals[validation] +
                                                                      samples.totals[test]) {
    throw options.error_at(
        "problem.task",
        fmt::format(
            R"(the target has {} different labels, most of them once; if it is a quantity, use "regress")",
            samples.classes.size()));
  }
  warn_of_odd_classes(samples, collective);
}

/// A worker needs so many values before its share saves more than its messages cost.
std::size_t useful_shards(const NetworkOptions& options, const RowSource& table,
                          std::size_t workers) {
  constexpr double least_values = 2.5e5;
  if (options.way == Training::plain) return workers;
  const double wanted = std::max(table.likely_values / least_values,
                                 static_cast<double>(options.at_once.value_or(1)));
  return static_cast<std::size_t>(std::clamp(wanted, 1.0, static_cast<double>(workers)));
}

}  // namespace

Samples load_samples(const NetworkOptions& options, Collective& all) {
  const Precision precision = options.precision;
  const OpenedRows main = open_rows(options.training, options.hints);
  Samples samples{.shards = useful_shards(options, *main.table, all.share.count)};
  Fewer collective(all, samples.shards);
  samples.columns = choose_columns(options, *main.table, main.array_targets);
  const ColumnChoice& choice = samples.columns.choice;
  samples.inputs.rows = RowMatrix(precision, choice.features.size(), main.table->is_sparse);
  samples.targets.rows = RowMatrix(precision, choice.targets.size(), false);

  const OpenedRows tests = options.tests ? open_rows(*options.tests, options.hints) : OpenedRows{};
  const ColumnChoice test_choice =
      options.tests ? match_columns(samples.columns, *tests.table, true, tests.array_targets)
                    : choice;

  Collector collector(options, samples, collective);
  split_rows(options, samples, collector.collect(*main.table, choice));
  if (options.tests) {
    const std::size_t first = samples.numbers.size();
    samples.totals[test] = collector.collect(*tests.table, test_choice);
    for (std::size_t row = first; row < samples.numbers.size(); ++row)
      samples.sets[test].push_back(checked_cast<std::uint32_t>(row));
  }
  if (main.table->layout.is_libsvm) finish_libsvm(options, samples, collective);
  if (choice.target_is_label) finish_classes(options, samples, collector, collective);
  for (Block* block : {&samples.inputs, &samples.targets}) {
    block->origin.resize(block->rows.columns);
    zero_at_gaps(view_of(block->origin), view_of(block->origin));
  }
  if (!main.table->is_sparse)
    encode_features(options, collector.word_index, main.table->label, samples, collective);
  return samples;
}

}  // namespace psgd
