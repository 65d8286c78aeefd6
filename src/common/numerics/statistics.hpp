#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "numerics/kernels.hpp"

// Of no values, each is zero.
namespace psgd {

inline double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) /
         std::max(1.0, static_cast<double>(values.size()));
}

inline double root_mean_square(std::span<const double> values) {
  return values.empty() ? 0 : root_mean_square(view_of(values));
}

/// The value above so large a part of the others.
inline double quantile_of(std::vector<double> values, double part) {
  if (values.empty()) return 0;
  const auto at = values.begin() + std::lround(part * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

inline double median_of(std::vector<double> values) { return quantile_of(std::move(values), 0.5); }

/// The standard deviation about `centre`, were the values normal. Outliers do not move it.
inline double robust_deviation(std::vector<double> values, double centre = 0) {
  for (double& value : values) value = std::abs(value - centre);
  return 1.4826 * median_of(std::move(values));
}

}  // namespace psgd
