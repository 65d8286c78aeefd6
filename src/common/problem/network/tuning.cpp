#include "network/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace psgd {
static double K(const char* n, double d) {
  const char* v = getenv(n);
  return v ? atof(v) : d;
}

Defaults network_defaults(const NetworkData& data, std::size_t workers) {
  const Layers& layers = data.layers;
  const auto rows = static_cast<double>(data.samples.totals[train]);
  const auto crowd =
      static_cast<double>(std::min<std::uint64_t>(workers, data.samples.totals[train]));
  const bool classifies = !data.samples.classes.empty();
  Defaults defaults{
      .average = true, .average_power = K("POW", 4), .ends_by_budget = true, .least_progress = 0};

  // With the cap below every projective step, all rows weigh the same, as in least squares.
  double widest = data.scaling.mean_square;
  for (std::size_t layer = 1; layer < layers.count(); ++layer)
    widest = std::max(widest, static_cast<double>(layers.widths[layer]) / 4);
  double cap = classifies ? std::min(0.1, K("CAP", 4) / (widest + 1))
                          : std::min(0.05, K("RCAP", 0.3) / (widest + 1));
  if (is_linear_regression(data)) cap = 0.5 / (data.scaling.max_square + 1);
  if (layers.output.kind == Activation::Kind::softmax)
    defaults.negligible_residual = K("NEG", 0.05);

  // Added in full, the updates of many workers overshoot. Longer steps win back some of the
  // distance.
  defaults.max_merge = classifies && layers.count() > 1
                           ? std::min(1.0, K("TM", 2) / std::pow(crowd, 1.1))
                           : 1 / crowd;
  defaults.max_step =
      is_linear_regression(data) ? cap : cap / std::pow(defaults.max_merge, K("CW", 0.4));
  defaults.balanced = rows / crowd < 2000;

  // A batch costs many times what sending the weights does.
  const double inputs =
      std::min(static_cast<double>(layers.widths[0]), 4 * (data.scaling.mean_square + 50));
  const double steps = std::max(1024 * static_cast<double>(layers.widths[0]) / inputs / 2,
                                4e6 / (static_cast<double>(layers.unknowns()) + 100));
  defaults.local_steps = static_cast<std::size_t>(std::clamp(
      rows / crowd / (workers == 1 ? 1 : K("PARTS", 6)), std::min(rows / crowd, 32.0), steps));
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
                              : layer == 0 ? K("V0", 0.1)
                                           : K("V1", 2);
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
