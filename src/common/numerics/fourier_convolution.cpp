#include "numerics/fourier_convolution.hpp"

#include "numerics/transform.hpp"

namespace psgd {

FourierConvolution::FourierConvolution(const Array& kernel, const Shape& out, Precision precision)
    : channels_(out[3]) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    patch_.push_back({0, out[axis] + kernel.shape[axis] - 1});
    out_.push_back({kernel.shape[axis] - 1, patch_.back().end});
  }
  adjoint_ = Vector(precision, element_count(shape_of(patch_)) * channels_);
  transform_ = std::make_unique<Transform>(shape_of(patch_), precision);
  const Vector weights = converted(kernel.values, precision);
  transfer(weights.view(), whole_box(kernel.shape), 0, 1);
  transform_->keep_as_filter();
}

FourierConvolution::~FourierConvolution() = default;

template <class Values>
void FourierConvolution::transfer(Values values, const Box& box, std::size_t channel,
                                  std::size_t channels) {
  constexpr bool is_input = std::is_same_v<Values, View>;
  if (is_input) fill(transform_->values, 0);
  const std::size_t width = box[2].size();
  std::size_t first = 0;
  for (std::size_t plane = box[0].begin; plane < box[0].end; ++plane) {
    for (std::size_t row = box[1].begin; row < box[1].end; ++row, first += width * channels) {
      transform_->line(plane, row)[box[2]].visit([&](auto own) {
        values[{first, first + width * channels}].visit([&](auto theirs) {
          const auto move = [&](std::size_t stride) {
            for (std::size_t k = 0; k < width; ++k) {
              if constexpr (is_input) {
                own[k] = theirs[k * stride + channel];
              } else {
                theirs[k * stride + channel] = own[k];
              }
            }
          };
          channels == 1 ? move(1) : move(channels);  // the compiler vectorises the first
        });
      });
    }
  }
}

void FourierConvolution::apply(View patch, MutableView out) {
  for (std::size_t channel = 0; channel < channels_; ++channel) {
    transfer(patch, patch_, channel, channels_);
    transform_->filter(false);
    transfer(out, out_, channel, channels_);
  }
}

View FourierConvolution::apply_adjoint(View values) {
  for (std::size_t channel = 0; channel < channels_; ++channel) {
    transfer(values, out_, channel, channels_);
    transform_->filter(true);
    transfer(adjoint_.view(), patch_, channel, channels_);
  }
  return adjoint_;
}

}  // namespace psgd
