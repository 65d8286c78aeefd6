#pragma once

#include <vector>

#include "numerics/array.hpp"
#include "numerics/kernels.hpp"

namespace psgd {

/// Samples of a Gaussian out to `reach` standard deviations, with sum 1.
std::vector<double> gaussian_taps(double width, double reach);

/// The rows × columns array column × rowᵀ.
Array outer_product(const std::vector<double>& column, const std::vector<double>& row);

/// Convolves a patch, and keeps the pixels for which the whole kernel lay inside it.
class PatchConvolution {
 public:
  virtual ~PatchConvolution() = default;

  [[nodiscard]] virtual std::size_t patch_size() const = 0;
  /// `out` may have another precision.
  virtual void apply(View patch, MutableView out) = 0;
  /// The result is valid until the next call.
  virtual View apply_adjoint(View values) = 0;
};

/// Weight by weight. A kernel that is an outer product is applied as its two factors, and zeros in
/// any kernel cost nothing. Images are rows × columns × channels.
class Convolution final : public PatchConvolution {
 public:
  /// `kernel` is in double precision; the sizes are those of the output.
  Convolution(const Array& kernel, std::size_t rows, std::size_t columns, std::size_t channels,
              Precision precision);

  /// The products for each value.
  [[nodiscard]] std::size_t taps() const;

  [[nodiscard]] std::size_t patch_size() const override { return patch_rows_ * stride_; }
  void apply(View patch, MutableView out) override;
  View apply_adjoint(View values) override;

 private:
  struct Pass {
    std::vector<Tap> taps;
    std::vector<Tap> mirrored;
    std::size_t span = 0;
  };
  void add_pass(std::vector<Tap> taps, std::size_t span);

  std::size_t rows_;
  std::size_t width_;  ///< values in a row of the output
  std::size_t patch_rows_;
  std::size_t stride_;
  std::vector<Pass> passes_;
  Vector front_;
  Vector back_;
};

}  // namespace psgd
