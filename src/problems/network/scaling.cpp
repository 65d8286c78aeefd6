#include "network/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"

#include "network/statistics.hpp"
#include "network/whitening.hpp"
#include "numerics/kernels.hpp"

namespace psgd {
namespace {

using Rows = std::vector<std::uint32_t>;
using List = std::vector<double>;

Affine standardising(const ColumnStatistics& statistics) {
  Affine map{.centre = statistics.mean};
  for (const double deviation : statistics.deviation)
    map.factor.push_back(deviation > 0 ? 1 / deviation : 0);
  return map;
}

/// Like standardising, but a column that is rarely off its base (a corner pixel, a rare word) is
/// scaled by the size of those rare values, which standardising would blow up.
Affine tempered(const ColumnStatistics& statistics) {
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

void store_inputs(Block& inputs, const ColumnStatistics& statistics, Precision precision,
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

/// By what factor a few rows inflate the targets' deviation, at most.
double inflation_of_targets(const Samples& samples, Collective& collective) {
  if (!samples.classes.empty()) return 1;
  const auto count = static_cast<double>(samples.totals[train]);
  ColumnStatistics found{.off_base = List(samples.outputs(), 1)};
  find_means(samples.targets, samples.sets[train], count, collective, found);
  return std::ranges::max(
      discount_outliers(samples.targets, samples.sets[train], count, collective, found));
}

void clip(Block& block, const List& limits) {
  RowMatrix& rows = block.rows;
  rows.values().visit([&]<class Real>(std::span<Real> values) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      const std::size_t j = rows.is_sparse() ? rows.indices()[k] : k % rows.columns;
      values[k] = static_cast<Real>(std::clamp<double>(values[k], limits[2 * j] - block.origin[j],
                                                       limits[2 * j + 1] - block.origin[j]));
    }
  });
}

/// A few far values would shrink the rest of their column to nothing. They stay as they are if
/// the targets have such values too, which they may explain. Returns the limits of the inputs.
List tame_outliers(const NetworkOptions& options, Samples& samples, Collective& collective,
                   ColumnStatistics& statistics) {
  const double inflation = inflation_of_targets(samples, collective);
  if (inflation > 5)
    samples.warnings.emplace_back(
        "a few rows have targets so far from the rest that they decide the fit; list a code for a "
        "missing cell in problem.missing, or predict the logarithm");
  if (inflation > 1) return {};
  const auto count = static_cast<double>(samples.totals[train]);
  const List shrinking =
      discount_outliers(samples.inputs, samples.sets[train], count, collective, statistics);
  if (std::ranges::all_of(shrinking, [](double factor) { return factor == 1; })) return {};
  std::vector<std::string> names;
  for (std::size_t k = 0; k < samples.encoding.features.size(); ++k) {
    if (!samples.encoding.features[k].is_category() &&
        shrinking[samples.encoding.first_input(k)] > 1)
      names.push_back(excerpt(samples.columns.feature_name(k)));
  }
  samples.warnings.push_back(fmt::format(
      "a few values lie far outside the rest in {}; {}list a code for a missing cell in "
      "problem.missing, or give the logarithm of a column that spans powers of ten",
      names.empty() ? "some inputs" : listed(names),
      options.is_exact() ? "" : "they are clipped, but better "));
  if (options.is_exact()) return {};
  List limits;
  for (std::size_t j = 0; j < shrinking.size(); ++j) {
    const double reach = shrinking[j] > 1 ? far_deviations * statistics.deviation[j]
                                          : std::numeric_limits<double>::infinity();
    limits.insert(limits.end(), {statistics.mean[j] - reach, statistics.mean[j] + reach});
  }
  clip(samples.inputs, limits);
  find_bases(samples.inputs, samples.sets[train], count, collective, statistics);
  return limits;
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

  ColumnStatistics statistics;
  find_means(inputs, rows, count, collective, statistics);
  if (!whitens) find_bases(inputs, rows, count, collective, statistics);
  Scaling scaling;
  if (mode == Scale::automatic && !whitens && options.way != Training::plain)
    scaling.limits = tame_outliers(options, samples, collective, statistics);
  const double factor =
      mode == Scale::max_norm ? 1 / largest_norm(inputs, rows, collective) : options.scale_factor;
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
    ColumnStatistics of_targets;
    find_means(samples.targets, rows, count, collective, of_targets);

    scaling.targets = standardising(of_targets);
    std::ranges::replace(scaling.targets.factor, 0.0, 1.0);
  }
  transform(samples.targets, scaling.targets.centre, scaling.targets.factor, options.precision);
  return scaling;
}

}  // namespace psgd
