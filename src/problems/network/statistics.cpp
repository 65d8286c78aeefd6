#include "network/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace psgd {
namespace {

using Rows = std::vector<std::uint32_t>;
using List = std::vector<double>;

/// `kept(j, value)` gives what counts in place of a stored value.
template <class Kept>
void find_moments(const Block& block, const Rows& rows, double count, Collective& collective,
                  ColumnStatistics& found, Kept kept) {
  const std::size_t width = block.rows.columns;
  List sums(width);
  List squares(width);
  for (const std::size_t row : rows) {
    block.rows.for_each_in(row, [&](std::size_t j, double stored) {
      const double value = kept(j, stored);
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

}  // namespace

void find_means(const Block& block, const Rows& rows, double count, Collective& collective,
                ColumnStatistics& found) {
  find_moments(block, rows, count, collective, found,
               [](std::size_t /*j*/, double value) { return value; });
}

void find_bases(const Block& block, const Rows& rows, double count, Collective& collective,
                ColumnStatistics& found) {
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

// A column that is mostly at its base has nothing but far values, and is left alone.
List discount_outliers(const Block& block, const Rows& rows, double count, Collective& collective,
                       ColumnStatistics& found) {
  List shrinking(found.mean.size(), 1);
  for (bool has_shrunk = true; std::exchange(has_shrunk, false);) {
    ColumnStatistics rest;
    find_moments(block, rows, count, collective, rest, [&](std::size_t j, double value) {
      const double mean = found.mean[j] - block.origin[j];
      return std::abs(value - mean) > far_deviations * found.deviation[j] ? mean : value;
    });
    for (std::size_t j = 0; j < shrinking.size(); ++j) {
      const double factor = found.deviation[j] / rest.deviation[j];
      if (found.off_base[j] < 0.5 || !(factor > 2 && shrinking[j] * factor < 1e9)) continue;
      shrinking[j] *= factor;
      found.mean[j] = rest.mean[j];
      found.deviation[j] = rest.deviation[j];
      has_shrunk = true;
    }
  }
  return shrinking;
}

}  // namespace psgd
