#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "tables/row_source.hpp"

namespace psgd {
namespace {

std::size_t row_width(const ArraySource& array) {
  return element_count(array.shape) / array.shape[0];
}

class ArrayRows final : public RowSource {
 public:
  ArrayRows(std::unique_ptr<ArraySource> inputs, std::unique_ptr<ArraySource> targets,
            TableHints hints)
      : inputs_(std::move(inputs)), hints_(std::move(hints)) {
    label = inputs_->label;
    if (inputs_->shape.empty() || element_count(inputs_->shape) == 0)
      throw input_error("{}: this array has no rows", label);
    const std::size_t rows = inputs_->shape[0];
    known_rows = rows;
    is_sparse = inputs_->stored_entries().has_value();
    require_memory(64 * static_cast<double>(row_width(*inputs_)), "a row of " + label);
    if (targets) {
      // Labels are often saved as one row.
      const bool is_list = targets->is_vector() && element_count(targets->shape) == rows;
      if (!is_list && (targets->shape.empty() || targets->shape[0] != rows)) {
        throw input_error(
            "{} has {} samples, but {} has the shape {}; each sample needs one target", label, rows,
            targets->label, format_shape(targets->shape));
      }
      targets_ = std::move(targets);
      target_width_ = element_count(targets_->shape) / rows;
    }
    likely_values = inputs_->stored_entries().value_or(claimed_count(inputs_->shape));
    layout.columns.assign(row_width(*inputs_) + target_width_, TableLayout::Content::numbers);
  }

  RecordNumbers read(const ColumnChoice& choice, Collective& collective, RowSink& sink) override {
    const std::size_t rows = inputs_->shape[0];
    RecordNumbers numbers{rows, collective.share, {}};
    if (collective.share.is_server()) return numbers;
    const std::size_t width = row_width(*inputs_);
    const std::size_t piece = std::max<std::size_t>(1, (1U << 17U) / width);
    std::vector<double> cells(width + target_width_);
    for (std::size_t first = 0; first < rows; first += piece) {
      const Range range{first, std::min(rows, first + piece)};
      const Vector inputs = inputs_->read_rows(range, Precision::f64);
      const Vector targets = targets_ ? read_targets(range) : Vector();
      for (std::size_t k = 0; k < range.size(); ++k) {
        if (!collective.share.owns(first + k)) continue;
        std::copy_n(&inputs.as<double>()[k * width], width, cells.begin());
        std::copy_n(targets.as<double>().data() + k * target_width_, target_width_,
                    cells.data() + width);
        sink.add(row_from(cells, first + k, choice));
      }
    }
    return numbers;
  }

 private:
  Vector read_targets(Range rows) {
    if (targets_->shape.empty() || targets_->shape[0] == inputs_->shape[0])
      return targets_->read_rows(rows, Precision::f64);
    Box box = whole_box(targets_->shape);
    *std::ranges::max_element(box, {}, &Range::end) = rows;
    return targets_->read(box, Precision::f64);
  }

  const Row& row_from(const std::vector<double>& cells, std::size_t index,
                      const ColumnChoice& choice) {
    // Returns whether one is missing.
    const auto take = [&](const std::vector<std::size_t>& columns, std::vector<double>& values) {
      values.resize(columns.size());
      for (std::size_t k = 0; k < columns.size(); ++k) values[k] = cells[columns[k]];
      for (const double mark : hints_.missing_numbers)
        std::ranges::replace_if(
            values,
            [&](double value) { return value == mark || value == static_cast<float>(mark); }, NAN);
      if (std::ranges::count_if(values, [](double value) { return !std::isfinite(value); }) == 0)
        return false;
      const auto infinite =
          std::ranges::find_if(values, [](double value) { return std::isinf(value); });
      if (infinite == values.end()) return true;
      const std::size_t column = columns[infinite - values.begin()];
      Error error = input_error(
          "{}: row {}, column {} (from 1) is not finite; correct it, or mark it as missing with "
          "NaN",
          column + target_width_ < cells.size() ? label : targets_->label, index + 1, column + 1);
      error.position = index;
      throw Error(error);
    };
    row_.lacks_feature = take(choice.features, row_.features);
    row_.lacks_target = take(choice.targets, row_.targets);
    row_.words.resize(choice.categories.size());
    for (std::size_t k = 0; k < choice.categories.size(); ++k) {
      if (choice.categories[k]) row_.words[k] = fmt::format("{}", row_.features[k]);
    }
    if (choice.target_is_label && !row_.targets.empty()) {
      // Several columns are a label in one-hot form.
      const auto hot = std::ranges::max_element(row_.targets) - row_.targets.begin();
      row_.label =
          row_.targets.size() == 1 ? fmt::format("{}", row_.targets[0]) : fmt::format("{}", hot);
    }
    return row_;
  }

  std::unique_ptr<ArraySource> inputs_;
  std::unique_ptr<ArraySource> targets_;
  std::size_t target_width_ = 0;
  TableHints hints_;
  Row row_;
};

}  // namespace

std::unique_ptr<RowSource> open_array_rows(std::unique_ptr<ArraySource> inputs,
                                           std::unique_ptr<ArraySource> targets,
                                           const TableHints& hints) {
  return std::make_unique<ArrayRows>(std::move(inputs), std::move(targets), hints);
}

}  // namespace psgd
