#pragma once

#include "network/fused.hpp"
#include "problem/defaults.hpp"

// The choices that spare the user any tuning. All depend on the data only through the scaled rows.
namespace psgd {

inline bool is_linear_regression(const NetworkData& data) {
  return data.layers.count() == 1 && data.samples.classes.empty();
}

Defaults network_defaults(const NetworkOptions& options, const NetworkData& data);

/// The part of the training rows that tells when to stop; none if other rows do, or they are few.
std::optional<double> usual_hold_out(const Samples& samples);

Vector random_start(const NetworkData& data, Precision precision, std::uint64_t seed, bool uniform);

}  // namespace psgd
