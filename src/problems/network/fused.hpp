#pragma once

#include <functional>
#include <span>

#include "network/layers.hpp"
#include "network/scaling.hpp"
#include "problem/stepper.hpp"

// The network's vector kernels. They skip zero inputs, and a step never forms its gradient: that of
// a dense layer is an outer product, whose norm is the product of two norms.
namespace psgd {

struct NetworkData {
  Layers layers;
  Samples samples;
  Scaling scaling;
  Training way = Training::plain;
  bool has_log_loss = false;
  double penalty = 0;
};

void fused_steps(const NetworkData& data, Stepper& stepper, std::span<const std::size_t> equations,
                 MutableView x);

/// Adds the gradient of the loss over the training rows to `gradient`, for a network of one layer.
/// Returns the sum of their squares, as a step takes them.
double fused_gradient(const NetworkData& data, View x, MutableView gradient);

/// Calls `take` for consecutive batches of `rows`, with their first layer before the activation.
using FirstLayerAction = std::function<void(Range, View)>;
void first_layer(const NetworkData& data, View x, std::span<const std::uint32_t> rows,
                 const FirstLayerAction& take);

}  // namespace psgd
