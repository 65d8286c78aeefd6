#pragma once

#include "network/fused.hpp"
#include "problem/defaults.hpp"

// The choices that spare the user any tuning. All depend on the data only through the scaled rows.
namespace psgd {

inline bool is_linear_regression(const NetworkData& data) {
  return data.layers.count() == 1 && data.samples.classes.empty();
}

Defaults network_defaults(const NetworkData& data, std::size_t workers);

Vector random_start(const NetworkData& data, Precision precision, std::uint64_t seed, bool uniform);

}  // namespace psgd
