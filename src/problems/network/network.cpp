#include "network/network.hpp"

#include <cmath>

#include "base/text.hpp"
#include "network/model.hpp"
#include "network/scorer.hpp"
#include "network/tuning.hpp"
#include "numerics/kernels.hpp"
#include "problem/common_options.hpp"

namespace psgd {
namespace {

/// F_i is in the target's own units. Scaling the targets is a weight on the data norm.
class Network final : public Problem {
 public:
  Network(NetworkData data, bool by_magnitude, std::optional<Set> selects_on)
      : data_(std::move(data)), scorer_(data_, by_magnitude, selects_on) {}

  [[nodiscard]] const NetworkData& parts() const { return data_; }

  [[nodiscard]] std::size_t size() const override { return data_.samples.sets[train].size(); }
  [[nodiscard]] std::size_t id(std::size_t i) const override {
    return data_.samples.numbers[row(i)];
  }
  [[nodiscard]] std::size_t values_in(std::size_t /*i*/) const override {
    return data_.samples.outputs();
  }

  void data(std::size_t i, std::span<double> out) const override {
    if (data_.samples.classes.empty())
      return to_users_units(data_.samples.targets.rows.values(row(i)), out);
    std::ranges::fill(out, 0);
    out[data_.samples.labels[row(i)]] = 1;
  }

  bool forward(std::size_t i, View x, std::span<double> out) override {
    to_users_units(view_of(data_.layers.forward(x, input(i))), out);
    return true;
  }

  bool add_adjoint(std::size_t i, View x, std::span<const double> w, MutableView out) override {
    std::vector<double> scaled(w.size());
    for (std::size_t k = 0; k < w.size(); ++k) scaled[k] = w[k] / units().factor[k];
    data_.layers.add_adjoint(x, input(i), scaled, out);
    return true;
  }

  void weigh(std::size_t /*i*/, std::span<double> r) override {
    for (std::size_t k = 0; k < r.size(); ++k) r[k] *= units().factor[k] * units().factor[k];
  }
  [[nodiscard]] double weight_trace(std::size_t /*i*/) const override {
    return squared_norm(view_of(units().factor));
  }

  void take_steps(Stepper& stepper, std::span<const std::size_t> equations, MutableView x,
                  Bounds bounds) override {
    if (bounds.any()) return Problem::take_steps(stepper, equations, x, bounds);
    fused_steps(data_, stepper, equations, x);
  }

  Measurement measure(View x, bool thorough) override {
    Measurement total = scorer_.measure(x, thorough, start);
    if (!std::isfinite(total.residual_square)) sweep(x, {});  // it names the equation
    return total;
  }
  [[nodiscard]] Metrics metrics(const Measurement& total) const override {
    return scorer_.metrics(total);
  }

  Attachments attachments(View x, const Measurement& total) override {
    Attachments model = store_model(data_, x);
    scorer_.attach(total, model);
    return model;
  }

 private:
  [[nodiscard]] std::size_t row(std::size_t i) const { return data_.samples.sets[train][i]; }
  [[nodiscard]] const Affine& units() const { return data_.scaling.targets; }

  [[nodiscard]] std::vector<double> input(std::size_t i) const {
    std::vector<double> z(data_.layers.widths[0]);
    if (!data_.scaling.shift.empty()) add_scaled(-1, view_of(data_.scaling.shift), view_of(z));
    data_.samples.inputs.rows.for_each_in(row(i),
                                          [&](std::size_t j, double value) { z[j] += value; });
    return z;
  }

  void to_users_units(View scaled, std::span<double> out) const {
    copy(scaled, view_of(out));
    for (std::size_t k = 0; k < out.size(); ++k)
      out[k] = out[k] / units().factor[k] + units().centre[k];
  }

  NetworkData data_;
  Scorer scorer_;
};

std::optional<Set> selection_set(Job& job, const Samples& samples) {
  const std::string choice =
      job.text_or("problem.select", samples.totals[validation] > 0 ? "validation" : "last");
  if (choice == "last") return std::nullopt;
  const Set set = choice == "test" ? test : validation;
  if (samples.totals[set] == 0)
    throw job.error_at("problem.select",
                       fmt::format("there are no {0} rows; set problem.{0}_rows", choice));
  return set;
}

Description describe(const NetworkData& data, Precision precision, std::size_t workers) {
  const Samples& samples = data.samples;
  Description description{
      .equations = samples.totals[train], .precision = precision, .has_metrics = true};
  description.set_shape({data.layers.unknowns()});
  description.defaults = network_defaults(data, workers);
  for (const Set set : {train, validation, test})
    description.facts[fmt::format("rows.{}", set_names[set])] =
        static_cast<double>(samples.totals[set]);
  description.facts["rows.dropped"] = static_cast<double>(samples.dropped);
  description.notes.push_back(fmt::format(
      "layers {}; rows: {} train, {} validation, {} test, {} dropped for missing values",
      format_shape(data.layers.widths), samples.totals[train], samples.totals[validation],
      samples.totals[test], samples.dropped));
  description.notes.insert(description.notes.end(), samples.notes.begin(), samples.notes.end());
  return description;
}

}  // namespace

std::unique_ptr<Problem> load_network(Job& job, Collective& collective) {
  job.require("problem.task", R"("classify" or "regress")");
  const Precision precision = chosen_precision(job, Precision::f32);
  NetworkData data{activations_of(job), load_samples(job, collective, precision), {}};
  std::vector<std::size_t>& widths = data.layers.widths;
  widths.push_back(data.samples.inputs.rows.columns);
  for (const double width : job.numbers("problem.hidden"))
    widths.push_back(static_cast<std::size_t>(width));
  widths.push_back(data.samples.outputs());
  double weights = 0;
  for (std::size_t layer = 0; layer < data.layers.count(); ++layer)
    weights += claimed_count({widths[layer] + 1, widths[layer + 1]});
  require_memory(6 * weights * static_cast<double>(bytes_of(precision)),
                 fmt::format("a network of {} with {:.0f} weights", format_shape(widths), weights));

  const bool has_linear_output = data.layers.output.kind == Activation::Kind::linear;
  data.scaling =
      scale_samples(job, data.samples, collective, is_linear_regression(data), has_linear_output);
  const auto selects_on = selection_set(job, data.samples);
  const Description description = describe(data, precision, collective.share.count);
  auto network = std::make_unique<Network>(std::move(data), job.text("problem.decide") == "max-abs",
                                           selects_on);
  network->description = description;
  network->start = [&parts = network->parts(), precision, seed = chosen_seed(job),
                    uniform = job.text("problem.init") == "uniform"] {
    return random_start(parts, precision, seed, uniform);
  };
  return network;
}

}  // namespace psgd
