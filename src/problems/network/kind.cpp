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
  [[nodiscard]] double loss(const Measurement& total) const override {
    return scorer_->loss(total);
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

  void tune(std::optional<PriorTraits> /*prior*/, Collective& /*collective*/) override {
    shard.start = problem.start;
    // What a regression leaves is its own matter, and no sign of an ill-posed system.
    if (!problem.noise) problem.noise_claim = Problem::Claim::exact;
  }
  [[nodiscard]] double weight_trace(std::size_t /*i*/) const override {
    return squared_norm(view_of(shard.network.scaling.targets.factor));
  }
};

NetworkData read_network(const NetworkOptions& options, Collective& collective) {
  NetworkData data{{.hidden = options.activation, .output = options.output},
                   load_samples(options, collective),
                   {},
                   options.way,
                   options.has_log_loss,
                   options.penalty};
  std::vector<std::size_t>& widths = data.layers.widths;
  widths = options.hidden;
  widths.insert(widths.begin(), data.samples.inputs.rows.columns);
  widths.push_back(data.samples.outputs());
  double weights = 0;
  for (std::size_t layer = 0; layer < data.layers.count(); ++layer)
    weights += claimed_count({widths[layer] + 1, widths[layer + 1]});
  const double bytes = weights * static_cast<double>(bytes_of(options.precision));
  require_memory({.once = 3 * bytes, .each_worker = 3 * bytes},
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
  problem.warnings = samples.warnings;
  if (options.is_least_squares() && samples.totals[train] < 3 * (data.layers.widths[0] + 1))
    problem.warnings.push_back(
        fmt::format("with {} for {} coefficients, least squares fits much of the noise; judge it "
                    "by problem.test_rows",
                    counted(samples.totals[train], "row"), data.layers.widths[0] + 1));
}

/// One row of each so many, by its number, so that the ranks do not matter. Empty if `part` is
/// none.
std::vector<bool> rows_to_hold_out(const Samples& samples, std::optional<double> part,
                                   std::uint64_t seed) {
  std::vector<bool> held;
  if (!part) return held;
  const auto period = static_cast<std::uint64_t>(std::round(std::min(1 / *part, 1e15)));
  const Random random(seed, Purpose::hold_out);
  for (const std::size_t row : samples.sets[train])
    held.push_back(samples.numbers[row] % period ==
                   random.index(samples.numbers[row] / period, period));
  return held;
}

std::unique_ptr<Draft> load(Choices& choices, Collective& collective) {
  const NetworkOptions options(choices);
  NetworkData read = read_network(options, collective);
  const auto part =
      options.stops_early ? options.hold_out_or(usual_hold_out(read.samples)) : std::nullopt;
  std::vector<bool> held = rows_to_hold_out(read.samples, part, options.seed);
  const double held_rows = collective.sum(static_cast<double>(std::ranges::count(held, true)));
  const auto scorer = std::make_shared<const Scorer>(std::move(read), options.decides_by_magnitude,
                                                     options.selects_on, std::move(held));
  const NetworkData& data = scorer->data;
  Description description{.equations = data.samples.totals[train],
                          .precision = options.precision,
                          .samples_residual = scorer->stride() > 1};
  description.set_shape({data.layers.unknowns()});
  auto draft = std::make_unique<NetworkDraft>(std::make_shared<NetworkShard>(description, scorer));
  Problem& problem = draft->problem;
  problem.defaults = network_defaults(options, data);
  if (options.is_least_squares())
    problem.defaults.matrix_entries = collective.sum(
        static_cast<double>((data.samples.inputs.rows.entries() + data.samples.inputs.rows.rows()) *
                            data.samples.outputs()));
  problem.holds_out = held_rows > 0;
  problem.held_out = scorer->held_out;
  problem.presenter = std::make_shared<NetworkPresenter>(scorer);
  problem.start = [scorer, precision = options.precision, seed = options.seed,
                   uniform = options.starts_uniform && !options.is_exact()] {
    return random_start(scorer->data, precision, seed, uniform);
  };
  describe_rows(options, data, problem);
  if (held_rows > 0)
    problem.notes.push_back(fmt::format(
        "{:.0f} of the training rows tell when to stop, and join only the last steps", held_rows));
  if (data.samples.shards < collective.share.count)
    problem.notes.push_back(fmt::format("so small a table is fastest on {}, and the others wait",
                                        counted(data.samples.shards, "worker")));
  return draft;
}

}  // namespace

Kind network_kind() {
  return {.name = "network",
          .options = network_options(),
          .defaults =
              "with hidden layers: single precision, a random start, capped and annealed steps, an "
              "average of the iterates, and an early stop. Without: the exact solution in double "
              "precision.",
          .is_inverse_problem = false,
          .load = load,
          .figures = network_figures(),
          .predict = predict};
}

}  // namespace psgd
