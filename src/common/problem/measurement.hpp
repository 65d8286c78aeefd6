#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace psgd {

/// Sums over the equations of a shard, or of all shards, at one iterate.
struct Measurement {
  double residual_square = 0;
  double weighted_square = 0;
  std::uint64_t unevaluable = 0;
  std::vector<double> sums;     ///< the kind's own; added over shards
  std::vector<double> samples;  ///< the kind's own; joined over shards
  /// It leaves out some of what a sweep over all equations gives.
  bool is_partial = false;

  void fields(auto&& each) {
    each(residual_square, weighted_square, unevaluable, sums, samples, is_partial);
  }

  void add(const Measurement& other) {
    residual_square += other.residual_square;
    weighted_square += other.weighted_square;
    unevaluable += other.unevaluable;
    is_partial = is_partial || other.is_partial;
    sums.resize(std::max(sums.size(), other.sums.size()));
    for (std::size_t k = 0; k < other.sums.size(); ++k) sums[k] += other.sums[k];
    samples.insert(samples.end(), other.samples.begin(), other.samples.end());
  }
};

/// By the name of a history column.
using Metrics = std::map<std::string, double>;

/// The metric whose lowest value picks the iterate that the run returns.
inline const std::string selection_metric = "selection_loss";

}  // namespace psgd
