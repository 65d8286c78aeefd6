#pragma once

#include <vector>

#include "network/activation.hpp"
#include "numerics/vector.hpp"

namespace psgd {

/// The shape of a dense network. In x each layer is a row of weights for each input, and then a
/// row of biases.
struct Layers {
  std::vector<std::size_t> widths;  ///< from the inputs to the outputs
  Activation hidden;
  Activation output;

  [[nodiscard]] std::size_t count() const { return widths.size() - 1; }
  [[nodiscard]] const Activation& activation(std::size_t layer) const {
    return layer + 1 == count() ? output : hidden;
  }

  [[nodiscard]] Range weights(std::size_t layer) const {
    const std::size_t begin = layer == 0 ? 0 : weights(layer - 1).end;
    return {begin, begin + (widths[layer] + 1) * widths[layer + 1]};
  }
  [[nodiscard]] std::size_t unknowns() const { return weights(count() - 1).end; }

  /// The outputs for a batch, a row each, given its first layer before the activation.
  [[nodiscard]] Vector finish_batch(View x, View first_layer) const;

  /// The plain forms for one sample, to which the tests hold the fused step.
  [[nodiscard]] std::vector<double> forward(View x, const std::vector<double>& input) const;
  void add_adjoint(View x, const std::vector<double>& input, const std::vector<double>& w,
                   MutableView out) const;
};

}  // namespace psgd
