#pragma once

#include <array>
#include <memory>
#include <vector>

#include "generators/conv3.hpp"
#include "generators/generator.hpp"

namespace psgd {

/// The deep image prior: seven convolutions over four scales, with skip connections, on a fixed
/// random input. Weights are stored at a variance of 1 and scaled as they are used, so that one
/// step length suits all layers.
class Unet final : public Generator {
 public:
  Unet(const Planes& image, const GeneratorOptions& options);

  /// Replaces the random input by an image, which the network then learns to correct.
  void set_guide(View guide);

  [[nodiscard]] std::size_t weights() const override { return output_weights().end; }
  Vector start() override;
  void generate(View weights, MutableView image) override;
  void add_pull_back(View weights, View gradient, MutableView out) override;

 private:
  static constexpr std::size_t levels = 3;

  /// Convolution, normalisation, bias and leaky ReLU.
  struct Block {
    Features features;
    std::unique_ptr<Conv3> convolution;
    Vector kernel;
    Vector in;
    Vector normalised;
    Vector out;
    Vector in_gradient;
    Vector out_gradient;
    std::vector<double> bias;
    std::vector<double> factors;
  };

  [[nodiscard]] Range kernel_weights(std::size_t block) const;
  [[nodiscard]] Range bias_weights(std::size_t block) const;
  [[nodiscard]] Range output_weights() const;
  [[nodiscard]] double kernel_scale() const;
  void run_block(std::size_t index, View weights);
  void pull_back_block(std::size_t index, MutableView out);
  /// Calls `action(index in the image, its plane, first feature of its pixel)`.
  template <class Action>
  void for_each_pixel(Action&& action) const;

  Planes image_;
  GeneratorOptions options_;
  std::array<Block, 2 * levels + 1> blocks_;
  Vector guide_;
};

}  // namespace psgd
