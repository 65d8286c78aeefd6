#include "network/tuning.hpp"

#include <algorithm>
#include <cmath>

namespace psgd {

Defaults network_defaults(const NetworkData& data, std::size_t workers) {
  const Layers& layers = data.layers;
  const auto rows = static_cast<double>(data.samples.totals[train]);
  const double crowd = std::min(static_cast<double>(workers), rows);
  const bool classifies = !data.samples.classes.empty();
  Defaults defaults{.reason = "steps on single rows train a network in few passes",
                    .average = true,
                    .average_power = 4,
                    .ends_by_budget = true,
                    .least_progress = 0};

  // A fit that each batch nearly completes swings if updates are more than averaged. A deep
  // classifier bears more, and longer steps win back some of the distance that averaging loses.
  defaults.max_merge =
      classifies && layers.count() > 1 ? std::min(1.0, 2 / std::pow(crowd, 1.1)) : 1 / crowd;
  double widest = data.scaling.mean_square;
  for (std::size_t layer = 1; layer < layers.count(); ++layer)
    widest = std::max(widest, static_cast<double>(layers.widths[layer]) / 4);
  const double cap =
      classifies ? std::min(0.1, 5 / (widest + 1)) : std::min(0.05, 0.3 / (widest + 1));
  // With the cap below every projective step, all rows weigh the same, as in least squares.
  defaults.max_step = is_linear_regression(data) ? 0.5 / (data.scaling.max_square + 1)
                                                 : cap / std::pow(defaults.max_merge, 0.33);
  if (layers.output.kind == Activation::Kind::softmax) defaults.negligible_residual = 0.07;

  // A batch costs many times what sending the weights does, also where most inputs are zero.
  const auto inputs = static_cast<double>(layers.widths[0]);
  const double steps = std::max(900 * std::max(1.0, inputs / 200),
                                4e6 / (static_cast<double>(layers.unknowns()) + 100));
  const double share = rows / crowd;
  defaults.local_steps = static_cast<std::size_t>(
      workers == 1 ? std::min(rows, steps)
                   : std::clamp(share / 8, std::min(share, 32.0), 0.25 * steps));
  defaults.balanced = share < 2000;
  defaults.epochs = std::clamp(std::ceil(1.2e6 / rows), 2.0, classifies ? 50.0 : 2000.0);
  return defaults;
}

Vector random_start(const NetworkData& data, Precision precision, std::uint64_t seed,
                    bool uniform) {
  const Layers& layers = data.layers;
  const Random random(seed, Purpose::start);
  Vector x(precision, layers.unknowns());
  x.view().visit([&]<class Real>(std::span<Real> values) {
    for (std::size_t layer = 0; layer < layers.count(); ++layer) {
      const Range range = layers.weights(layer);
      // Each sum starts with a variance near this, whatever the size of the inputs.
      const double variance = layers.count() == 1 && layers.output.kind != Activation::Kind::relu
                                  ? 0
                              : layer == 0 ? 0.1
                                           : 2;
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
