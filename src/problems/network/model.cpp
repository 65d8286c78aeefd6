#include "network/model.hpp"

#include <algorithm>

#include "numerics/kernels.hpp"

namespace psgd {
namespace {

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

/// Of the weights of a model without hidden layers, in their order in x.
std::vector<std::string> coefficient_names(std::vector<std::string> inputs,
                                           const NetworkData& data) {
  for (std::size_t k = inputs.size(); k < data.layers.widths[0]; ++k)
    inputs.push_back(fmt::format("feature {}", k + 1));
  inputs.emplace_back("intercept");
  if (data.samples.outputs() == 1) return inputs;
  const std::vector<std::string>& targets = data.samples.columns.target_names;
  std::vector<std::string> names;
  for (const std::string& input : inputs) {
    for (std::size_t k = 0; k < data.samples.outputs(); ++k)
      names.push_back(fmt::format(
          "{}: {}", targets.empty() ? fmt::format("target {}", k + 1) : targets[k], input));
  }
  return names;
}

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
  const ModelColumns& columns = data.samples.columns;
  model.arrays["model/output_scale"] = Array::of(output_scale);
  model.arrays["model/output_offset"] = Array::of(data.scaling.targets.centre);
  if (const std::vector<double>& limits = data.scaling.limits; !limits.empty())
    model.arrays["model/input_limits"] = {{limits.size() / 2, 2}, Vector::copy_of(view_of(limits))};
  model.arrays["model/feature_columns"] = numbers_from_one(columns.choice.features);
  model.arrays["model/target_columns"] = numbers_from_one(columns.choice.targets);
  model.arrays["model/column_count"] = Array::of({static_cast<double>(columns.count)});
  model.arrays["model/first_index"] = Array::of({static_cast<double>(columns.first_index)});
  model.words = {{"model/classes", data.samples.classes},
                 {"model/feature_names", columns.feature_names},
                 {"model/target_names", columns.target_names}};
  std::vector<std::string> names;
  for (std::size_t k = 0; k < data.samples.encoding.features.size(); ++k)
    names.push_back(columns.feature_name(k));
  data.samples.encoding.store_in(model, names);
  if (data.way == Training::least_squares)
    model.words["names"] = coefficient_names(model.words["model/input_names"], data);
  return model;
}

}  // namespace psgd
