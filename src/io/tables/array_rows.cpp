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
    width_ = row_width(*inputs_);
    require_memory(64 * static_cast<double>(width_), "a row of " + label);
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
    layout.columns.assign(width_ + target_width_, TableLayout::Content::numbers);
    note_named_columns();
  }

  RecordNumbers read(const ColumnChoice& choice, Collective& collective, RowSink& sink) override {
    RecordNumbers numbers{known_rows, collective.share, {}};
    note_categories(choice);
    if (collective.share.is_server()) return numbers;
    const bool goes_by_entries =
        is_sparse && sink.takes_indices() && hints_.missing_numbers.empty() &&
        choice.features.size() == width_ && std::ranges::is_sorted(choice.features);
    const std::size_t piece =
        goes_by_entries ? 1024 : std::max<std::size_t>(1, (1U << 17U) / width_);
    cells_.assign(width_ + target_width_, 0);
    for (std::size_t first = 0; first < known_rows; first += piece) {
      const Range range{first, std::min(known_rows, first + piece)};
      const Vector inputs = goes_by_entries ? Vector() : inputs_->read_rows(range, Precision::f64);
      const Vector targets = targets_ ? read_targets(range) : Vector();
      for (std::size_t k = 0; k < range.size(); ++k) {
        index_ = first + k;
        if (!collective.share.owns(index_)) continue;
        std::copy_n(targets.as<double>().data() + k * target_width_, target_width_,
                    cells_.data() + width_);
        goes_by_entries ? take_entries() : take_features(&inputs.as<double>()[k * width_], choice);
        take_targets(choice);
        sink.add(row_);
      }
    }
    return numbers;
  }

 private:
  void note_named_columns() {
    std::vector<const TableColumn*> named(layout.columns.size());
    for (std::size_t k = 0; const TableColumn& column : inputs_->named_columns())
      named[k++] = &column;
    if (targets_ && targets_->named_columns().size() == target_width_) {
      for (std::size_t k = width_; const TableColumn& column : targets_->named_columns())
        named[k++] = &column;
    }
    const bool has_names =
        named[0] != nullptr &&
        std::ranges::any_of(inputs_->named_columns(),
                            [](const TableColumn& column) { return !column.name.empty(); });
    for (std::size_t k = 0; k < named.size(); ++k) {
      if (has_names)
        layout.names.push_back(named[k] != nullptr ? named[k]->name
                                                   : fmt::format("target_{}", k - width_ + 1));
      if (named[k] == nullptr || !named[k]->words) continue;
      texts_.resize(named.size());
      texts_[k] = named[k];
      is_categorical.resize(named.size());
      is_categorical[k] = named[k]->is_categorical;
      if (named[k]->is_categorical || !has_mostly_numbers(*named[k]->words))
        layout.columns[k] = TableLayout::Content::text;
    }
  }

  /// As a column of numbers has, once a stray word has made text of it.
  [[nodiscard]] bool has_mostly_numbers(const std::vector<std::string>& words) const {
    std::ptrdiff_t lead = 0;
    for (const std::string& word : words) {
      if (!hints_.marks_missing(trim(word)))
        lead += parse_number(trim(word), Decimal::point) ? 1 : -1;
    }
    return lead > 0;
  }

  [[nodiscard]] bool has_words(std::size_t column) const {
    return !texts_.empty() && texts_[column] != nullptr;
  }
  [[nodiscard]] const std::string& label_of(std::size_t column) const {
    return column < width_ ? label : targets_->label;
  }

  void note_categories(const ColumnChoice& choice) {
    is_category_.assign(texts_.size(), false);
    if (texts_.empty()) return;
    for (std::size_t k = 0; k < choice.features.size(); ++k)
      is_category_[choice.features[k]] = choice.is_category(k);
    for (const std::size_t column : choice.targets) is_category_[column] = choice.target_is_label;
  }

  [[noreturn]] void refuse(std::size_t column, std::string_view fault) const {
    const std::string place =
        column >= width_ ? column_label({}, column - width_) : column_label(layout.names, column);
    Error error =
        input_error("{}: row {}, {} (from 1) {}", label_of(column), index_ + 1, place, fault);
    error.position = index_;
    throw Error(error);
  }

  Vector read_targets(Range rows) {
    if (targets_->shape.empty() || targets_->shape[0] == inputs_->shape[0])
      return targets_->read_rows(rows, Precision::f64);
    Box box = whole_box(targets_->shape);
    *std::ranges::max_element(box, {}, &Range::end) = rows;
    return targets_->read(box, Precision::f64);
  }

  /// Empty for a missing one.
  [[nodiscard]] std::string_view word_in(std::size_t column) const {
    const TableColumn& text = *texts_[column];
    const double code = cells_[column];
    if (!(code >= 0 && code < static_cast<double>(text.words->size()))) return {};
    const std::string_view word = trim((*text.words)[static_cast<std::size_t>(code)]);
    const bool is_gap = text.is_categorical ? std::ranges::count(hints_.missing_words, word) != 0
                                            : hints_.marks_missing(word);
    return is_gap ? "" : word;
  }

  /// Of a cell of text; zero for a category.
  [[nodiscard]] double value_of_word(std::size_t column) const {
    const std::string_view word = word_in(column);
    if (word.empty()) return NAN;
    if (is_category_[column]) return 0;
    if (const auto number = parse_number(word, Decimal::point)) return *number;
    refuse(column,
           fmt::format(
               "has \"{}\", which is not a number; correct it, or list it in problem.missing{}",
               excerpt(word), column < width_ ? ", or the column in problem.categories" : ""));
  }

  /// Returns whether one is missing.
  bool take(const std::vector<std::size_t>& columns, std::vector<double>& values) const {
    values.resize(columns.size());
    for (std::size_t k = 0; k < columns.size(); ++k) values[k] = cells_[columns[k]];
    for (std::size_t k = 0; k < columns.size() && !texts_.empty(); ++k) {
      if (has_words(columns[k])) values[k] = value_of_word(columns[k]);
    }
    for (const double mark : hints_.missing_numbers) {
      for (std::size_t k = 0; k < columns.size(); ++k) {
        const bool is_mark = values[k] == mark || values[k] == static_cast<float>(mark);
        if (is_mark && !(has_words(columns[k]) && is_category_[columns[k]])) values[k] = NAN;
      }
    }
    if (std::ranges::count_if(values, [](double value) { return !std::isfinite(value); }) == 0)
      return false;
    const auto infinite =
        std::ranges::find_if(values, [](double value) { return std::isinf(value); });
    if (infinite == values.end()) return true;
    refuse(columns[infinite - values.begin()],
           "is not finite; correct it, or mark it as missing with NaN");
  }

  [[nodiscard]] std::string spelling(std::size_t column, double value) const {
    return has_words(column) ? std::string(word_in(column)) : fmt::format("{}", value);
  }

  void take_features(const double* inputs, const ColumnChoice& choice) {
    std::copy_n(inputs, width_, cells_.begin());
    row_.indices.clear();
    row_.lacks_feature = take(choice.features, row_.features);
    row_.words.resize(choice.categories.size());
    for (std::size_t k = 0; k < choice.categories.size(); ++k) {
      if (choice.categories[k]) row_.words[k] = spelling(choice.features[k], row_.features[k]);
    }
  }

  /// In a time that does not grow with the width.
  void take_entries() {
    std::vector<std::uint32_t>& indices = row_.indices;
    indices.clear();
    inputs_->for_each_entry_in({index_, index_ + 1},
                               [&](std::size_t /*row*/, std::size_t column, double value) {
                                 indices.push_back(checked_cast<std::uint32_t>(column));
                                 cells_[column] += value;
                               });
    std::ranges::sort(indices);
    indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
    std::erase_if(indices, [&](std::uint32_t column) { return cells_[column] == 0; });
    row_.features.clear();
    for (const std::uint32_t column : indices)
      row_.features.push_back(std::exchange(cells_[column], 0));
  }

  void take_targets(const ColumnChoice& choice) {
    row_.lacks_target = take(choice.targets, row_.targets);
    if (!choice.target_is_label || row_.targets.empty()) return;
    // Several columns are a label in one-hot form.
    const auto hot = std::ranges::max_element(row_.targets) - row_.targets.begin();
    row_.label = row_.targets.size() == 1 ? spelling(choice.targets[0], row_.targets[0])
                                          : fmt::format("{}", hot);
  }

  std::unique_ptr<ArraySource> inputs_;
  std::unique_ptr<ArraySource> targets_;
  std::size_t width_ = 0;
  std::size_t target_width_ = 0;
  TableHints hints_;
  /// By column, and null for one of numbers; empty if all are.
  std::vector<const TableColumn*> texts_;
  std::vector<bool> is_category_;  ///< beside those

  std::size_t index_ = 0;
  std::vector<double> cells_;
  Row row_;
};

}  // namespace

std::unique_ptr<RowSource> open_array_rows(std::unique_ptr<ArraySource> inputs,
                                           std::unique_ptr<ArraySource> targets,
                                           const TableHints& hints) {
  return std::make_unique<ArrayRows>(std::move(inputs), std::move(targets), hints);
}

}  // namespace psgd
