#include <algorithm>

#include "base/converter.hpp"
#include "base/text.hpp"
#include "network/model.hpp"
#include "network/scorer.hpp"
#include "numerics/kernels.hpp"

namespace psgd {
namespace {

/// Release 0.1 stored names and labels in the encoding of their table.
Attachments with_utf8_words(Attachments model, const std::string& encoding) {
  for (auto& entry : model.words) {
    for (std::string& word : entry.second) {
      if (!encoding.empty() && !is_utf8(word))
        Converter(encoding, "UTF-8").append(std::exchange(word, {}), word);
    }
  }
  return model;
}

class Predictor final : public RowSink {
 public:
  Predictor(const NetworkOptions& options, const Attachments& model, const Prediction& wanted)
      : layers_{.hidden = options.activation, .output = options.output},
        by_magnitude_(options.decides_by_magnitude),
        fills_(options.fills && model.arrays.contains("model/encoding")),
        wanted_(wanted),
        encoding_(Encoding::stored_in(model)) {
    const auto list = [&](const std::string& name) {
      return to_doubles(model.arrays.at(name).values);
    };
    for (std::size_t layer = 0; model.arrays.contains(layer_name(layer, "weights")); ++layer) {
      const Shape& shape = model.arrays.at(layer_name(layer, "weights")).shape;
      if (layer == 0) layers_.widths.push_back(shape[0]);
      layers_.widths.push_back(shape[1]);
      for (const char* part : {"weights", "bias"})
        std::ranges::copy(list(layer_name(layer, part)), std::back_inserter(x_));
    }
    scale_ = list("model/output_scale");
    offset_ = list("model/output_offset");
    if (model.arrays.contains("model/input_limits")) limits_ = list("model/input_limits");
    classes_ = model.words.at("model/classes");
    for (const double number : list("model/feature_columns"))
      columns.choice.features.push_back(static_cast<std::size_t>(number) - 1);
    for (const double number : list("model/target_columns"))
      columns.choice.targets.push_back(static_cast<std::size_t>(number) - 1);
    for (const Feature& feature : encoding_.features)
      columns.choice.categories.push_back(feature.is_category());
    columns.count = static_cast<std::size_t>(list("model/column_count")[0]);
    columns.first_index = static_cast<std::size_t>(list("model/first_index")[0]);
    columns.feature_names = model.words.at("model/feature_names");
    columns.target_names = model.words.at("model/target_names");
    if (columns.count == 0) columns.choice.features.resize(layers_.widths[0]);
    unseen_.resize(encoding_.features.size());
    new_gaps_.resize(encoding_.features.size());
  }

  ModelColumns columns;

  [[nodiscard]] std::vector<std::string> heading() const {
    std::vector<std::string> names = columns.target_names;
    const std::size_t count = classes_.empty() ? scale_.size() : 1;
    while (names.size() < count)
      names.push_back(count == 1 ? "prediction" : fmt::format("prediction_{}", names.size() + 1));
    if (wanted_.with_probabilities) names.insert(names.end(), classes_.begin(), classes_.end());
    return names;
  }

  void add(const Row& row) override {
    if (row.is_blank || (row.lacks_feature && !fills_)) return wanted_.take({});
    std::vector<double> outputs =
        to_doubles(layers_.finish_batch(view_of(x_), view_of(first_layer(row))));
    const std::string* label =
        classes_.empty() ? nullptr : &classes_[decide(outputs, by_magnitude_)];
    if (label != nullptr && !wanted_.with_probabilities) outputs.clear();
    for (std::size_t k = 0; k < outputs.size(); ++k)
      outputs[k] = outputs[k] * scale_[k] + offset_[k];
    wanted_.take({label, outputs});
  }

  void clear() override {}  // a collective of one reads in order
  [[nodiscard]] bool takes_indices() const override { return encoding_.features.empty(); }

  /// Of the cells that have no input of their own.
  [[nodiscard]] std::vector<std::string> notes() const {
    std::vector<std::string> lines;
    for (std::size_t k = 0; k < unseen_.size(); ++k) {
      if (new_gaps_[k] > 0)
        lines.push_back(
            fmt::format("{} is missing in {}, and never was in training; it is filled in",
                        excerpt(columns.feature_name(k)), counted(new_gaps_[k], "row")));
      if (unseen_[k].rows == 0) continue;
      const Feature& own = encoding_.features[k];
      lines.push_back(fmt::format(
          "{} has, in {}, a category that was rare or unseen in training, such as \"{}\"; it "
          "counts as {}",
          excerpt(columns.feature_name(k)), counted(unseen_[k].rows, "row"),
          excerpt(unseen_[k].word),
          own.has_other ? "the rare ones do" : "\"" + excerpt(own.categories.front()) + "\""));
    }
    return lines;
  }

 private:
  [[nodiscard]] double value_of(const Row& row, std::size_t k) {
    if (std::isnan(row.features[k]) && !encoding_.features[k].marks_missing) ++new_gaps_[k];
    if (!columns.choice.is_category(k) || std::isnan(row.features[k])) return row.features[k];
    const double code = encoding_.code_of(k, row.words[k]);
    if (code == static_cast<double>(encoding_.features[k].categories.size()) &&
        unseen_[k].rows++ == 0)
      unseen_[k].word = row.words[k];
    return code;
  }

  [[nodiscard]] std::vector<double> first_layer(const Row& row) {
    const std::size_t inputs = layers_.widths[0];
    const auto weights = [&](std::size_t j) {
      return view_of(x_)[{j * layers_.widths[1], (j + 1) * layers_.widths[1]}];
    };
    std::vector<double> sums = to_doubles(weights(inputs));
    // A feature that training never saw has no weight.
    const auto add = [&](std::size_t j, double value) {
      if (j < limits_.size() / 2) value = std::clamp(value, limits_[2 * j], limits_[2 * j + 1]);
      if (j < inputs && value != 0) add_scaled(value, weights(j), view_of(sums));
    };
    for (std::size_t k = 0; k < row.features.size(); ++k) {
      if (!row.indices.empty() && row.indices[k] < columns.first_index) {
        throw input_error(
            "this LIBSVM file counts its features from 0, but the training file counted from 1; "
            "save both alike");
      }
      if (encoding_.features.empty()) {
        add(row.indices.empty() ? k : row.indices[k] - columns.first_index, row.features[k]);
      } else {
        encoding_.encode(k, value_of(row, k), add);
      }
    }
    return sums;
  }

  struct Unseen {
    std::size_t rows = 0;
    std::string word;
  };

  Layers layers_;
  bool by_magnitude_;
  bool fills_;
  const Prediction& wanted_;
  Encoding encoding_;
  std::vector<double> x_;
  std::vector<double> scale_;
  std::vector<double> offset_;
  std::vector<double> limits_;
  std::vector<std::string> classes_;
  std::vector<Unseen> unseen_;
  std::vector<std::size_t> new_gaps_;
};

}  // namespace

std::vector<std::string> predict(const Job& job, const Attachments& model,
                                 const Prediction& wanted) {
  Choices choices(job);
  const NetworkOptions options(choices);
  if (wanted.with_probabilities &&
      (!options.classifies || options.output.kind != Activation::Kind::softmax))
    throw input_error(
        "--probabilities: only a classifier whose output is softmax gives them; leave this option "
        "out");
  Predictor predictor(options, with_utf8_words(model, wanted.input.reading.encoding), wanted);
  TableHints hints = options.hints;
  hints.keeps_empty_rows = true;
  hints.names = predictor.columns.feature_names;
  const auto table = open_table(wanted.input, hints);
  const ColumnChoice choice = match_columns(predictor.columns, *table, false);
  wanted.take_heading(predictor.heading());
  run_local_collective(1,
                       [&](Collective& collective) { table->read(choice, collective, predictor); });
  std::vector<std::string> notes = predictor.notes();
  if (table->has_skipped_lines) notes.push_back(table->dialect);
  if (wanted.with_probabilities && (!job.given("problem.loss") || !options.has_log_loss))
    notes.emplace_back(
        "this model was trained on squared residuals, so its probabilities are not calibrated");
  return notes;
}

}  // namespace psgd
