#pragma once

#include "numerics/convolution.hpp"

namespace psgd {

/// A convolution through the Fourier transform, whose cost hardly depends on the kernel. It also
/// takes three dimensions.
class FourierConvolution final : public PatchConvolution {
 public:
  /// `kernel` is planes × rows × columns, in double precision. `out` is those and channels.
  FourierConvolution(const Array& kernel, const Shape& out, Precision precision);
  ~FourierConvolution() override;
  FourierConvolution(const FourierConvolution&) = delete;
  FourierConvolution& operator=(const FourierConvolution&) = delete;

  [[nodiscard]] std::size_t patch_size() const override { return adjoint_.size(); }
  void apply(View patch, MutableView out) override;
  View apply_adjoint(View values) override;

 private:
  /// Between the transform's box and one channel of an array, which fills `box` of it.
  template <class Values>
  void transfer(Values values, const Box& box, std::size_t channel, std::size_t channels);

  std::unique_ptr<class Transform> transform_;
  Box patch_;
  Box out_;
  std::size_t channels_;
  Vector adjoint_;
};

}  // namespace psgd
