#pragma once

#include <memory>

#include "numerics/vector.hpp"

namespace psgd {

/// Features of rows × columns × channels.
struct Features {
  std::size_t rows;
  std::size_t columns;
  std::size_t channels;

  [[nodiscard]] std::size_t size() const { return rows * columns * channels; }
  [[nodiscard]] Features halved() const { return {rows / 2, columns / 2, channels}; }
};

/// A 3 × 3 convolution with zero padding that keeps the channel count. Weights are
/// 3 × 3 × inputs × outputs.
class Conv3 {
 public:
  virtual ~Conv3() = default;
  virtual void forward(View weights, View in, MutableView out) = 0;
  /// Overwrites both gradients; that of the input may be empty.
  virtual void backward(View weights, View in, View out_gradient, MutableView weight_gradient,
                        MutableView in_gradient) = 0;
};

/// The faster of the two, but only in single precision.
std::unique_ptr<Conv3> make_onednn_conv3(const Features& features);
std::unique_ptr<Conv3> make_eigen_conv3(const Features& features);

}  // namespace psgd
