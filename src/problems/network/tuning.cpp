#include "network/tuning.hpp"

#include <algorithm>
#include <cmath>

namespace psgd {

namespace {

// The factors in this file were chosen on MNIST, Fashion-MNIST and the first half of
// bench/tables.py, and are checked on its second half.

/// The longest step that the first layer's inputs, or the widest layer's, bear.
double step_cap(const NetworkData& data) {
  const Layers& layers = data.layers;
  // With the cap below every projective step, all rows weigh the same, as in least squares.
  if (is_linear_regression(data)) return 0.5 / (data.scaling.max_square + 1);
  double widest = data.scaling.mean_square;
  for (std::size_t layer = 1; layer < layers.count(); ++layer)
    widest = std::max(widest, static_cast<double>(layers.widths[layer]) / 4);
  if (data.has_log_loss) return std::min(0.05, 0.7 / (widest + 1));
  // A row that meets the cap counts as in least squares; one that does not counts less. So the
  // cap of a regression lies below nearly every projective step, and that keeps it unbiased.
  return data.samples.classes.empty() ? std::min(0.05, 0.3 / (widest + 1))
                                      : std::min(0.1, 5 / (widest + 1));
}

/// So many steps cost many times what sending the weights does, also where most inputs are zero.
double steps_worth_a_message(const Layers& layers) {
  return std::max(900 * std::max(1.0, static_cast<double>(layers.widths[0]) / 200),
                  4e6 / (static_cast<double>(layers.unknowns()) + 100));
}

/// Of each sum of a layer at the start, whatever the size of its inputs.
double first_variance(const NetworkData& data, std::size_t layer) {
  const Layers& layers = data.layers;
  if (layers.count() == 1 && layers.output.kind != Activation::Kind::relu) return 0;
  if (layer == 0) return 0.1;
  // A small table ends before it has unlearnt what a random start predicts.
  const bool regresses = data.way == Training::annealed && data.samples.classes.empty();
  return regresses && layer + 1 == layers.count() ? 0.2 : 2;
}

double fixed_budget(const Samples& samples) {
  return std::clamp(std::ceil(1.2e6 / static_cast<double>(samples.totals[train])), 2.0,
                    samples.classes.empty() ? 2000.0 : 50.0);
}

void share_among_all(const NetworkData& data, Defaults& defaults) {
  const auto rows = static_cast<double>(data.samples.totals[train]);
  const double crowd = std::min(static_cast<double>(data.samples.shards), rows);
  // A fit that each batch nearly completes swings if updates are more than averaged. A deep
  // classifier bears more, and longer steps win back some of the distance that averaging loses.
  const bool is_deep_classifier = !data.samples.classes.empty() && data.layers.count() > 1;
  defaults.max_merge = is_deep_classifier ? std::min(1.0, 2 / std::pow(crowd, 1.1)) : 1 / crowd;
  if (!is_linear_regression(data)) *defaults.max_step /= std::pow(defaults.max_merge, 0.33);
  const double steps = steps_worth_a_message(data.layers);
  const double share = rows / crowd;
  defaults.local_steps = static_cast<std::size_t>(
      crowd == 1 ? std::min(rows, steps)
                 : std::clamp(share / 8, std::min(share, 32.0), 0.25 * steps));
  defaults.balanced = share < 2000;
}

// Workers that step at once do not know of each other, and momentum makes up for that only over
// several rounds. So no more step at once than leave an epoch a good number of rounds.
void take_turns(const NetworkOptions& options, const NetworkData& data, Defaults& defaults) {
  const auto rows = static_cast<double>(data.samples.totals[train]);
  const auto shards = static_cast<double>(data.samples.shards);
  const double steps = steps_worth_a_message(data.layers);
  constexpr double rounds = 16;
  const double shared_steps = steps / 4;  // x goes stale during longer windows
  const double crowd = std::clamp(options.at_once ? static_cast<double>(*options.at_once)
                                                  : std::floor(rows / (rounds * shared_steps)),
                                  1.0, shards);
  defaults.at_once = static_cast<std::size_t>(crowd);
  // The updates are averaged, and this momentum adds each up to its full length over time.
  defaults.max_merge = 1 / crowd;
  defaults.momentum = 1 - 1 / crowd;
  defaults.local_steps = static_cast<std::size_t>(
      std::max(1.0, crowd == 1 ? std::min(rows / shards, steps)
                               : std::min(rows / (rounds * crowd), shared_steps)));
  defaults.balanced = rows / shards < 2000;
}

}  // namespace

Defaults network_defaults(const NetworkOptions& options, const NetworkData& data) {
  if (options.is_least_squares()) return {.method = "", .has_metrics = true};
  if (options.is_exact())
    return {.method = "lbfgs",
            .reason = "a logistic regression has one best solution",
            .has_convex_loss = true,
            .has_metrics = true,
            .history_every = 5};
  Defaults defaults{.reason = "steps on single rows train a network in few passes",
                    .max_step = step_cap(data),
                    .average = true,
                    .average_power = 4,
                    .anneals = options.way == Training::annealed,
                    .stops_early = options.stops_early,
                    .epochs = fixed_budget(data.samples),
                    .ends_by_budget = true,
                    .least_progress = 0};
  // Most rows of a classifier are soon right, and move it by little.
  if (data.has_log_loss) {
    defaults.thinning = 0.05;
  } else if (data.layers.output.kind == Activation::Kind::softmax) {
    defaults.negligible_residual = 0.07;
  }
  defaults.anneals ? take_turns(options, data, defaults) : share_among_all(data, defaults);
  const auto rows = static_cast<double>(data.samples.totals[train]);
  // A large table is learnt within an epoch, so its loss is looked at more often.
  if (defaults.anneals && rows > 2e5) defaults.history_every = 1e5 / rows;
  if (options.stops_early) defaults.epochs = std::max(100.0, std::ceil(3e7 / rows));
  return defaults;
}

std::optional<double> usual_hold_out(const Samples& samples) {
  const auto rows = static_cast<double>(samples.totals[train]);
  if (samples.totals[validation] > 0 || rows < 20) return std::nullopt;
  // Of many rows, ten thousand tell enough. Of few, the loss of a tenth would be mostly chance.
  return 1 / std::round(std::max(std::clamp(rows / 200, 5.0, 10.0), rows / 1e4));
}

Vector random_start(const NetworkData& data, Precision precision, std::uint64_t seed,
                    bool uniform) {
  const Layers& layers = data.layers;
  const Random random(seed, Purpose::start);
  Vector x(precision, layers.unknowns());
  x.view().visit([&]<class Real>(std::span<Real> values) {
    for (std::size_t layer = 0; layer < layers.count(); ++layer) {
      const Range range = layers.weights(layer);
      const double variance = first_variance(data, layer);
      const double input_square = layer == 0 ? data.scaling.mean_square + 1e-30
                                             : static_cast<double>(layers.widths[layer]) / 2;
      const double limit = uniform ? 1 : std::sqrt(3 * variance / input_square);
      const std::size_t end = uniform ? range.end : range.end - layers.widths[layer + 1];
      for (std::size_t k = range.begin; k < end; ++k)
        values[k] = static_cast<Real>(limit * (2 * random.uniform(k) - 1));
    }
  });
  return x;
}

}  // namespace psgd
