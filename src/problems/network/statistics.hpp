#pragma once

#include "network/samples.hpp"

namespace psgd {

/// Of each column over the training rows of all shards, in the user's units.
struct ColumnStatistics {
  std::vector<double> mean;
  std::vector<double> deviation;
  std::vector<double> base;      ///< the commoner of the two extremes, or the origin if sparse
  std::vector<double> off_base;  ///< the fraction of values that differ from it
};

/// `rows` are this shard's, and `count` is that of all shards.
void find_means(const Block& block, const std::vector<std::uint32_t>& rows, double count,
                Collective& collective, ColumnStatistics& found);
void find_bases(const Block& block, const std::vector<std::uint32_t>& rows, double count,
                Collective& collective, ColumnStatistics& found);

/// Beyond so many, a normal or an exponential column has next to none of its variance.
constexpr double far_deviations = 5;

/// Where a few far values make up most of a column's variance, takes the mean and the deviation
/// of the rest. Returns by what factor each deviation shrank. It needs the bases.
std::vector<double> discount_outliers(const Block& block, const std::vector<std::uint32_t>& rows,
                                      double count, Collective& collective,
                                      ColumnStatistics& found);

}  // namespace psgd
