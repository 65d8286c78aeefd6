#include "network/model.hpp"

#include <algorithm>

#include "base/converter.hpp"
#include "network/scorer.hpp"
#include "numerics/kernels.hpp"

namespace psgd {
namespace {

std::string layer_name(std::size_t layer, std::string_view part) {
  return fmt::format("model/layer{}/{}", layer + 1, part);
}

Array numbers_from_one(const std::vector<std::size_t>& columns) {
  std::vector<double> numbers(columns.begin(), columns.end());
  for (double& number : numbers) ++number;
  return Array::of(numbers);
}

void fold_scaling(const Scaling& scaling, std::size_t width, std::span<double> layer) {
  const std::size_t inputs = scaling.inputs.factor.size();
  const auto row = [&](auto&& values, std::size_t j) {
    return view_of(values)[{j * width, (j + 1) * width}];
  };
  if (!scaling.whitening.empty()) {
    const std::vector<double> whitened(layer.begin(), layer.end());
    for (std::size_t j = 0; j < inputs; ++j) {
      fill(row(layer, j), 0);
      for (std::size_t k = 0; k < inputs; ++k)
        add_scaled(scaling.whitening[j * inputs + k], row(whitened, k), row(layer, j));
    }
  }
  for (std::size_t j = 0; j < inputs; ++j) {
    scale(row(layer, j), scaling.inputs.factor[j]);
    add_scaled(-scaling.inputs.centre[j], row(layer, j), row(layer, inputs));
  }
}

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
  Predictor(const NetworkOptions& options, const Attachments& model)
      : layers_{.hidden = options.activation, .output = options.output},
        by_magnitude_(options.decides_by_magnitude) {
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
    classes_ = model.words.at("model/classes");
    for (const double number : list("model/feature_columns"))
      columns.choice.features.push_back(static_cast<std::size_t>(number) - 1);
    for (const double number : list("model/target_columns"))
      columns.choice.targets.push_back(static_cast<std::size_t>(number) - 1);
    columns.count = static_cast<std::size_t>(list("model/column_count")[0]);
    columns.first_index = static_cast<std::size_t>(list("model/first_index")[0]);
    columns.feature_names = model.words.at("model/feature_names");
    columns.target_names = model.words.at("model/target_names");
    if (columns.count == 0) columns.choice.features.resize(layers_.widths[0]);
  }

  Columns columns;
  PredictionSink take;

  [[nodiscard]] std::vector<std::string> heading() const {
    std::vector<std::string> names = columns.target_names;
    const std::size_t count = classes_.empty() ? scale_.size() : 1;
    while (names.size() < count)
      names.push_back(count == 1 ? "prediction" : fmt::format("prediction_{}", names.size() + 1));
    return names;
  }

  void add(const Row& row) override {
    std::vector<std::string> cells(classes_.empty() ? scale_.size() : 1);
    if (row.has_missing) return take(cells);
    const std::vector<double> outputs =
        to_doubles(layers_.finish_batch(view_of(x_), view_of(first_layer(row))));
    if (!classes_.empty()) return take({classes_[decide(outputs, by_magnitude_)]});
    for (std::size_t k = 0; k < cells.size(); ++k)
      cells[k] = fmt::format("{:.12g}", outputs[k] * scale_[k] + offset_[k]);
    take(cells);
  }

  void clear() override {}  // a collective of one reads in order

 private:
  [[nodiscard]] std::vector<double> first_layer(const Row& row) const {
    const std::size_t inputs = layers_.widths[0];
    const auto weights = [&](std::size_t j) {
      return view_of(x_)[{j * layers_.widths[1], (j + 1) * layers_.widths[1]}];
    };
    std::vector<double> sums = to_doubles(weights(inputs));
    for (std::size_t k = 0; k < row.features.size(); ++k) {
      if (!row.indices.empty() && row.indices[k] < columns.first_index) {
        throw input_error(
            "this LIBSVM file counts its features from 0, but the training file counted from 1; "
            "save both alike");
      }
      // A feature that training never saw has no weight.
      const std::size_t j = row.indices.empty() ? k : row.indices[k] - columns.first_index;
      if (j < inputs && row.features[k] != 0)
        add_scaled(row.features[k], weights(j), view_of(sums));
    }
    return sums;
  }

  Layers layers_;
  bool by_magnitude_;
  std::vector<double> x_;
  std::vector<double> scale_;
  std::vector<double> offset_;
  std::vector<std::string> classes_;
};

}  // namespace

Attachments store_model(const NetworkData& data, View x) {
  Attachments model;
  const Layers& layers = data.layers;
  for (std::size_t layer = 0; layer < layers.count(); ++layer) {
    std::vector<double> values = to_doubles(x[layers.weights(layer)]);
    const std::size_t width = layers.widths[layer + 1];
    if (layer == 0) fold_scaling(data.scaling, width, values);
    const std::size_t weights = values.size() - width;
    model.arrays[layer_name(layer, "weights")] = {{layers.widths[layer], width},
                                                  Vector::copy_of(view_of(values)[{0, weights}])};
    model.arrays[layer_name(layer, "bias")] = {
        {width}, Vector::copy_of(view_of(values)[{weights, values.size()}])};
  }
  std::vector<double> output_scale = data.scaling.targets.factor;
  for (double& factor : output_scale) factor = 1 / factor;
  const Columns& columns = data.samples.columns;
  model.arrays["model/output_scale"] = Array::of(output_scale);
  model.arrays["model/output_offset"] = Array::of(data.scaling.targets.centre);
  model.arrays["model/feature_columns"] = numbers_from_one(columns.choice.features);
  model.arrays["model/target_columns"] = numbers_from_one(columns.choice.targets);
  model.arrays["model/column_count"] = Array::of({static_cast<double>(columns.count)});
  model.arrays["model/first_index"] = Array::of({static_cast<double>(columns.first_index)});
  model.words = {{"model/classes", data.samples.classes},
                 {"model/feature_names", columns.feature_names},
                 {"model/target_names", columns.target_names}};
  return model;
}

std::string predict(const Job& job, const Attachments& model, const Source& input,
                    const PredictionSink& take) {
  Choices choices(job);
  const NetworkOptions options(choices);
  Predictor predictor(options, with_utf8_words(model, input.reading.encoding));
  predictor.take = take;
  TableHints hints = options.hints;
  hints.keeps_empty_rows = true;
  hints.names = predictor.columns.feature_names;
  const auto table = open_table(input, hints);
  const ColumnChoice choice = match_columns(predictor.columns, *table, false);
  take(predictor.heading());
  run_local_collective(1,
                       [&](Collective& collective) { table->read(choice, collective, predictor); });
  return table->has_skipped_lines ? table->dialect : "";
}

}  // namespace psgd
