#include "network/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "network/whitening.hpp"
#include "numerics/kernels.hpp"

namespace psgd {
namespace {

using Rows = std::vector<std::uint32_t>;
using List = std::vector<double>;

/// Of each column over the training rows of all shards, in the user's units.
struct Statistics {
  List mean;
  List deviation;
  List base;      ///< the commoner of the two extremes, or 0 for a sparse matrix
  List off_base;  ///< the fraction of values that differ from it
};

void find_means(const Block& block, const Rows& rows, double count, Collective& collective,
                Statistics& found) {
  const std::size_t width = block.rows.columns;
  List sums(width);
  List squares(width);
  for (const std::size_t row : rows) {
    block.rows.for_each_in(row, [&](std::size_t j, double value) {
      sums[j] += value;
      squares[j] += value * value;
    });
  }
  // Each shard sums about its own origin; the sums are moved to the common mean.
  const auto own = static_cast<double>(rows.size());
  found.mean.resize(width);
  for (std::size_t j = 0; j < width; ++j) found.mean[j] = (sums[j] + own * block.origin[j]) / count;
  collective.reduce(found.mean);
  for (std::size_t j = 0; j < width; ++j) {
    const double gap = block.origin[j] - found.mean[j];
    squares[j] = std::max(0.0, squares[j] + gap * (2 * sums[j] + own * gap));
  }
  collective.reduce(squares);
  for (std::size_t j = 0; j < width; ++j) {
    const double deviation = std::sqrt(squares[j] / count);
    if (!std::isfinite(deviation))
      throw input_error("input or target {} has values beyond 1e150; rescale it", j + 1);
    found.deviation.push_back(deviation > 1e-14 * std::abs(found.mean[j]) ? deviation : 0);
  }
}

void find_bases(const Block& block, const Rows& rows, double count, Collective& collective,
                Statistics& found) {
  const std::size_t width = block.rows.columns;
  found.base.assign(width, 0);
  found.off_base.assign(width, 0);
  if (block.rows.is_sparse()) {
    found.base = block.origin;
    for (const std::size_t row : rows)
      block.rows.for_each_in(row, [&](std::size_t j, double value) {
        found.off_base[j] += value != 0 ? 1 / count : 0;
      });
    return collective.reduce(found.off_base);
  }
  List extremes(2 * width, -std::numeric_limits<double>::infinity());  // of −value, then of value
  for (const std::size_t row : rows) {
    block.rows.for_each_in(row, [&](std::size_t j, double value) {
      extremes[j] = std::max(extremes[j], -(value + block.origin[j]));
      extremes[width + j] = std::max(extremes[width + j], value + block.origin[j]);
    });
  }
  collective.reduce(extremes, Collective::Reduction::max);
  List hits(2 * width);
  for (const std::size_t row : rows) {
    block.rows.for_each_in(row, [&](std::size_t j, double value) {
      const double rounding = 1e-6 * (extremes[width + j] + extremes[j]);
      hits[j] += value + block.origin[j] <= rounding - extremes[j] ? 1 : 0;
      hits[width + j] += value + block.origin[j] >= extremes[width + j] - rounding ? 1 : 0;
    });
  }
  collective.reduce(hits);
  for (std::size_t j = 0; j < width; ++j) {
    found.base[j] = hits[j] >= hits[width + j] ? -extremes[j] : extremes[width + j];
    found.off_base[j] = 1 - std::max(hits[j], hits[width + j]) / count;
    if (extremes[width + j] == -extremes[j]) found.deviation[j] = 0;
  }
}

Affine standardising(const Statistics& statistics) {
  Affine map{.centre = statistics.mean};
  for (const double deviation : statistics.deviation)
    map.factor.push_back(deviation > 0 ? 1 / deviation : 0);
  return map;
}

/// Like standardising, but a column that is rarely off its base (a corner pixel, a rare word) is
/// scaled by the size of those rare values, which standardising would blow up.
Affine tempered(const Statistics& statistics) {
  Affine map = standardising(statistics);
  double mean_square = 0;
  for (std::size_t j = 0; j < map.factor.size(); ++j) {
    const double share = map.factor[j] == 0 ? 0 : std::min(1.0, 2 * statistics.off_base[j]);
    map.factor[j] *= std::sqrt(share);
    mean_square += share;
  }
  // So that the first layer and the later ones want about the same step.
  constexpr double largest_mean_square = 50;
  scale(view_of(map.factor), std::sqrt(std::min(1.0, largest_mean_square / mean_square)));
  return map;
}

Affine uniform_scale(std::size_t width, double factor) {
  return {List(width), List(width, factor)};
}

double largest_norm(const Block& block, const Rows& rows, Collective& collective) {
  double largest = 0;
  for (const std::size_t row : rows) {
    double square = 0;
    block.rows.for_each_in(row, [&](std::size_t j, double value) {
      square += (value + block.origin[j]) * (value + block.origin[j]);
    });
    largest = std::max(largest, square);
  }
  largest = collective.max(largest);
  return largest > 0 ? std::sqrt(largest) : 1;
}

/// Stores (value − zero) × factor, with an exact 0 where a value is `zero` but for rounding.
void transform(Block& block, const List& zero, const List& factor, Precision precision) {
  RowMatrix& rows = block.rows;
  List gap(rows.columns);
  subtract(view_of(zero), view_of(block.origin), view_of(gap));
  rows.values().visit([&]<class Real>(std::span<Real> values) {
    if (rows.is_sparse()) {
      // A column with an origin has an entry in every row.
      for (std::size_t k = 0; k < values.size(); ++k)
        values[k] =
            static_cast<Real>((values[k] - gap[rows.indices()[k]]) * factor[rows.indices()[k]]);
      return;
    }
    for (std::size_t first = 0; first < values.size(); first += rows.columns) {
      for (std::size_t j = 0; j < rows.columns; ++j) {
        const double offset = values[first + j] - gap[j];
        values[first + j] = static_cast<Real>(
            std::abs(offset) > std::numeric_limits<Real>::epsilon() * std::abs(gap[j])
                ? offset * factor[j]
                : 0);
      }
    }
  });
  rows.set_precision(precision);
}

void store_inputs(Block& inputs, const Statistics& statistics, Precision precision,
                  Scaling& scaling) {
  const std::size_t width = inputs.rows.columns;
  const double density = std::reduce(statistics.off_base.begin(), statistics.off_base.end()) /
                         static_cast<double>(width);
  const bool sparse = inputs.rows.is_sparse() || (width >= 64 && density < 0.6);
  if (!sparse) return transform(inputs, scaling.inputs.centre, scaling.inputs.factor, precision);
  // A column that is seldom at its base gains nothing from it, and may be far from it.
  List zero = statistics.base;
  for (std::size_t j = 0; j < width; ++j) {
    if (!inputs.rows.is_sparse() && statistics.off_base[j] > 0.95)
      zero[j] = scaling.inputs.centre[j];
    scaling.shift.push_back((scaling.inputs.centre[j] - zero[j]) * scaling.inputs.factor[j]);
  }
  transform(inputs, zero, scaling.inputs.factor, precision);
  if (!inputs.rows.is_sparse()) inputs.rows = inputs.rows.converted();
  const double shift_square = squared_norm(view_of(scaling.shift));
  for (std::size_t row = 0; row < inputs.rows.rows(); ++row) {
    double shift_dot = 0;
    inputs.rows.for_each_in(
        row, [&](std::size_t j, double value) { shift_dot += value * scaling.shift[j]; });
    scaling.sparse_terms.push_back({shift_dot, std::max(0.0, squared_norm(inputs.rows.values(row)) -
                                                                 2 * shift_dot + shift_square)});
  }
}

void measure_norms(const Samples& samples, Collective& collective, Scaling& scaling) {
  for (const std::size_t row : samples.sets[train]) {
    const double square = scaling.shift.empty() ? squared_norm(samples.inputs.rows.values(row))
                                                : scaling.sparse_terms[row].square;
    scaling.mean_square += square;
    scaling.max_square = std::max(scaling.max_square, square);
  }
  scaling.mean_square =
      collective.sum(scaling.mean_square) / static_cast<double>(samples.totals[train]);
  scaling.max_square = collective.max(scaling.max_square);
  if (!std::isfinite(scaling.mean_square))
    throw input_error(
        R"(the inputs are too large for this precision as they are scaled; set problem.scale = "auto")");
}

/// The least-squares methods scale the columns themselves, and give x in the user's units.
Scaling leave_unscaled(Samples& samples) {
  const Scaling scaling{uniform_scale(samples.inputs.rows.columns, 1),
                        uniform_scale(samples.outputs(), 1)};
  transform(samples.inputs, scaling.inputs.centre, scaling.inputs.factor, Precision::f64);
  transform(samples.targets, scaling.targets.centre, scaling.targets.factor, Precision::f64);
  return scaling;
}

}  // namespace

Scaling scale_samples(const NetworkOptions& options, Samples& samples, Collective& collective,
                      bool is_linear_model) {
  if (options.is_least_squares()) return leave_unscaled(samples);
  const Scale mode = options.scale;
  const Rows& rows = samples.sets[train];
  const auto count = static_cast<double>(samples.totals[train]);
  Block& inputs = samples.inputs;
  const std::size_t width = inputs.rows.columns;
  if (inputs.rows.is_sparse() && width <= 64) inputs.rows = inputs.rows.converted();
  const bool whitens =
      mode == Scale::automatic && is_linear_model && !inputs.rows.is_sparse() && width <= 1024;

  Statistics statistics;
  find_means(inputs, rows, count, collective, statistics);
  if (!whitens) find_bases(inputs, rows, count, collective, statistics);
  const double factor =
      mode == Scale::max_norm ? 1 / largest_norm(inputs, rows, collective) : options.scale_factor;
  Scaling scaling;
  scaling.inputs = whitens || mode == Scale::standard ? standardising(statistics)
                   : mode == Scale::automatic         ? tempered(statistics)
                                                      : uniform_scale(width, factor);
  // A LIBSVM feature that is left out, or never seen, must not count in a prediction either.
  for (std::size_t j = 0; j < width && samples.columns.count == 0; ++j) {
    if (statistics.mean[j] == 0 && statistics.deviation[j] == 0) scaling.inputs.factor[j] = 0;
  }
  if (whitens) {
    transform(inputs, scaling.inputs.centre, scaling.inputs.factor, options.precision);
    scaling.whitening = whiten(inputs.rows, rows, count, collective);
  } else {
    store_inputs(inputs, statistics, options.precision, scaling);
  }
  measure_norms(samples, collective, scaling);

  scaling.targets = uniform_scale(samples.outputs(),
                                  mode == Scale::max_norm && samples.classes.empty() ? factor : 1);
  if (!samples.classes.empty()) return scaling;
  // Any other output has a range, which the user has chosen to fit the targets as they are.
  if (options.output.kind == Activation::Kind::linear &&
      (mode == Scale::automatic || mode == Scale::standard)) {
    Statistics of_targets;
    find_means(samples.targets, rows, count, collective, of_targets);
    scaling.targets = standardising(of_targets);
    std::ranges::replace(scaling.targets.factor, 0.0, 1.0);
  }
  transform(samples.targets, scaling.targets.centre, scaling.targets.factor, options.precision);
  return scaling;
}

}  // namespace psgd
