#include "network/kind.hpp"

#include "base/text.hpp"
#include "network/figures.hpp"
#include "network/model.hpp"
#include "network/network.hpp"
#include "network/tuning.hpp"
#include "numerics/kernels.hpp"

namespace psgd {
namespace {

class NetworkPresenter final : public Presenter {
 public:
  explicit NetworkPresenter(std::shared_ptr<const Scorer> scorer) : scorer_(std::move(scorer)) {}

  [[nodiscard]] Metrics metrics(const Measurement& total) const override {
    return scorer_->metrics(total);
  }
  [[nodiscard]] Attachments attachments(View x, const Measurement& total) const override {
    Attachments model = store_model(scorer_->data, x);
    scorer_->attach(total, model);
    return model;
  }

 private:
  std::shared_ptr<const Scorer> scorer_;
};

class NetworkDraft final : public DraftOf<NetworkShard> {
 public:
  using DraftOf::DraftOf;

  void tune(std::optional<PriorTraits> /*prior*/) override { shard.start = problem.start; }
  [[nodiscard]] double weight_trace(std::size_t /*i*/) const override {
    return squared_norm(view_of(shard.network.scaling.targets.factor));
  }
};

NetworkData read_network(const NetworkOptions& options, Collective& collective) {
  NetworkData data{{.hidden = options.activation, .output = options.output},
                   load_samples(options, collective),
                   {}};
  std::vector<std::size_t>& widths = data.layers.widths;
  widths = options.hidden;
  widths.insert(widths.begin(), data.samples.inputs.rows.columns);
  widths.push_back(data.samples.outputs());
  double weights = 0;
  for (std::size_t layer = 0; layer < data.layers.count(); ++layer)
    weights += claimed_count({widths[layer] + 1, widths[layer + 1]});
  require_memory(6 * weights * static_cast<double>(bytes_of(options.precision)),
                 fmt::format("a network of {} with {:.0f} weights", format_shape(widths), weights));
  data.scaling = scale_samples(options, data.samples, collective, is_linear_regression(data));
  return data;
}

void describe_rows(const NetworkOptions& options, const NetworkData& data, Problem& problem) {
  const Samples& samples = data.samples;
  problem.facts["split"] = options.splits_at_random ? "random" : "tail";
  for (const Set set : {train, validation, test})
    problem.facts[fmt::format("rows.{}", set_names[set])] =
        static_cast<double>(samples.totals[set]);
  problem.facts["rows.dropped"] = static_cast<double>(samples.dropped);
  problem.notes.push_back(fmt::format(
      "layers {}; rows: {} train, {} validation, {} test, {} dropped for missing values",
      format_shape(data.layers.widths), samples.totals[train], samples.totals[validation],
      samples.totals[test], samples.dropped));
  if (samples.dropped > 0 && options.classifies && !options.training.targets)
    problem.notes.emplace_back("if NA or null is a label, list it in problem.not_missing");
  problem.notes.insert(problem.notes.end(), samples.notes.begin(), samples.notes.end());
}

std::unique_ptr<Draft> load(Choices& choices, Collective& collective) {
  const NetworkOptions options(choices);
  const auto scorer = std::make_shared<const Scorer>(
      read_network(options, collective), options.decides_by_magnitude, options.selects_on);
  const NetworkData& data = scorer->data;
  Description description{.equations = data.samples.totals[train],
                          .precision = options.precision,
                          .samples_residual = scorer->stride() > 1};
  description.set_shape({data.layers.unknowns()});
  auto draft = std::make_unique<NetworkDraft>(std::make_shared<NetworkShard>(description, scorer));
  Problem& problem = draft->problem;
  problem.defaults = network_defaults(data, collective.share.count);
  problem.presenter = std::make_shared<NetworkPresenter>(scorer);
  problem.start = [scorer, precision = options.precision, seed = options.seed,
                   uniform = options.starts_uniform] {
    return random_start(scorer->data, precision, seed, uniform);
  };
  describe_rows(options, data, problem);
  return draft;
}

}  // namespace

Kind network_kind() {
  return {.name = "network",
          .options = network_options(),
          .defaults =
              "single precision, a random start, a cap on the step, an average of the iterates, "
              "and a budget as the normal end.",
          .is_inverse_problem = false,
          .load = load,
          .figures = network_figures(),
          .predict = predict};
}

}  // namespace psgd
