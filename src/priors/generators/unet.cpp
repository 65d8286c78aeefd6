#include "generators/unet.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/random.hpp"
#include "generators/features.hpp"
#include "numerics/array.hpp"
#include "numerics/kernels.hpp"

namespace psgd {
namespace {

constexpr double bias_scale = 0.1;

}  // namespace

// Blocks 0 to 2 go down from half the image's size, block 3 is the bottom, and 4 to 6 go up.
Unet::Unet(const Planes& image, const GeneratorOptions& options)
    : image_(image), options_(options) {
  const auto padded = [](std::size_t size) {
    return std::max<std::size_t>(2, ceil_div(size, 1U << levels)) << levels;
  };
  const double count = 63 * claimed_count({options.channels, options.channels});
  require_memory((9 * claimed_count({padded(image.rows), padded(image.columns), options.channels}) +
                  6 * count) *
                     static_cast<double>(bytes_of(image.precision)),
                 fmt::format("the unet network, with {:.0f} weights,", count));
  for (std::size_t index = 0; index < blocks_.size(); ++index) {
    const std::size_t halvings = index < levels ? index + 1 : 2 * levels - index;
    const Features features{padded(image.rows) >> halvings, padded(image.columns) >> halvings,
                            options.channels};
    const Vector zeros(image.precision, features.size());
    blocks_.at(index) = {
        features,
        (image.precision == Precision::f32 ? make_onednn_conv3 : make_eigen_conv3)(features),
        {},
        zeros,
        zeros,
        zeros,
        index == 0 ? Vector() : zeros,
        zeros,
        {},
        {}};
  }
  copy(view_of(Random(options.seed, Purpose::prior, 1).normals(blocks_[0].in.size(), 0.5)),
       blocks_[0].in);
}

Range Unet::kernel_weights(std::size_t block) const {
  const std::size_t size = 9 * options_.channels * options_.channels;
  return {block * (size + options_.channels), block * (size + options_.channels) + size};
}
Range Unet::bias_weights(std::size_t block) const {
  return {kernel_weights(block).end, kernel_weights(block + 1).begin};
}
Range Unet::output_weights() const {
  return {kernel_weights(blocks_.size()).begin,
          kernel_weights(blocks_.size()).begin + image_.planes * options_.channels};
}
double Unet::kernel_scale() const {
  return std::sqrt(2 / (9 * static_cast<double>(options_.channels)));
}

template <class Action>
void Unet::for_each_pixel(Action&& action) const {
  for (std::size_t plane = 0, k = 0; plane < image_.planes; ++plane) {
    for (std::size_t row = 0; row < image_.rows; ++row) {
      for (std::size_t column = 0; column < image_.columns; ++column)
        action(k++, plane, (row * blocks_.back().features.columns + column) * options_.channels);
    }
  }
}

void Unet::set_guide(View guide) {
  guide_ = Vector(image_.precision, blocks_.back().features.size());
  guide_.view().visit([&]<class Real>(std::span<Real> features) {
    for_each_pixel([&](std::size_t k, std::size_t plane, std::size_t first) {
      for (std::size_t c = plane; c < options_.channels; c += image_.planes)
        features[first + c] = guide.as<Real>()[k];
    });
  });
  pool(blocks_.back().features, guide_, blocks_[0].in);
}

Vector Unet::start() {
  Vector first = converted(
      view_of(Random(options_.seed, Purpose::prior).normals(weights(), options_.init_scale)),
      image_.precision);
  for (std::size_t index = 0; index < blocks_.size(); ++index) fill(first[bias_weights(index)], 0);
  scale(first[output_weights()], guide_.empty() ? 0.1 : 0.01);
  return first;
}

void Unet::run_block(std::size_t index, View weights) {
  Block& block = blocks_.at(index);
  block.kernel = Vector::copy_of(weights[kernel_weights(index)]);
  scale(block.kernel, kernel_scale());
  block.bias = to_doubles(weights[bias_weights(index)]);
  scale(view_of(block.bias), bias_scale);
  block.convolution->forward(block.kernel, block.in, block.normalised);
  block.factors = normalise_and_activate(block.features, block.normalised, block.bias, block.out);
}

void Unet::pull_back_block(std::size_t index, MutableView out) {
  Block& block = blocks_.at(index);
  const std::vector<double> bias = pull_back_activation(
      block.features, block.normalised, block.bias, block.factors, block.out_gradient);
  add_scaled(bias_scale, converted(view_of(bias), out.precision), out[bias_weights(index)]);
  Vector kernel(out.precision, block.kernel.size());
  block.convolution->backward(block.kernel, block.in, block.out_gradient, kernel,
                              block.in_gradient);
  add_scaled(kernel_scale(), kernel, out[kernel_weights(index)]);
}

void Unet::generate(View weights, MutableView image) {
  run_block(0, weights);
  for (std::size_t index = 1; index < blocks_.size(); ++index) {
    Block& block = blocks_.at(index);
    Block& before = blocks_.at(index - 1);
    if (index < levels) pool(before.features, before.out, block.in);
    if (index == levels) copy(before.out, block.in);
    if (index > levels) {
      add_scaled(1, blocks_.at(2 * levels - index).out, before.out);
      enlarge(block.features, before.out, block.in);
    }
    if (index + 1 == blocks_.size() && !guide_.empty()) add_scaled(1, guide_, block.in);
    run_block(index, weights);
  }
  image.visit([&]<class Real>(std::span<Real> pixels) {
    const Real* features = blocks_.back().out.as<Real>().data();
    const Real* mix = weights[output_weights()].as<Real>().data();
    for_each_pixel([&](std::size_t k, std::size_t plane, std::size_t first) {
      pixels[k] = std::transform_reduce(features + first, features + first + options_.channels,
                                        mix + plane * options_.channels, Real{0});
    });
  });
  scale(image, 1 / std::sqrt(static_cast<double>(options_.channels)));
}

void Unet::add_pull_back(View weights, View gradient, MutableView out) {
  fill(blocks_.back().out_gradient, 0);
  gradient.visit([&]<class Real>(std::span<const Real> pixels) {
    const Real* features = blocks_.back().out.as<Real>().data();
    const Real* mix = weights[output_weights()].as<Real>().data();
    Real* to_features = blocks_.back().out_gradient.as<Real>().data();
    Real* to_mix = out[output_weights()].as<Real>().data();
    const std::size_t channels = options_.channels;
    const auto factor = static_cast<Real>(1 / std::sqrt(static_cast<double>(channels)));
    for_each_pixel([&](std::size_t k, std::size_t plane, std::size_t first) {
      const Real change = factor * pixels[k];
      for (std::size_t c = 0; c < channels; ++c)
        to_features[first + c] += change * mix[plane * channels + c];
      for (std::size_t c = 0; c < channels; ++c)
        to_mix[plane * channels + c] += change * features[first + c];
    });
  });
  for (std::size_t index = blocks_.size() - 1; index > 0; --index) {
    pull_back_block(index, out);
    Block& block = blocks_.at(index);
    Block& before = blocks_.at(index - 1);
    if (index < levels) add_pool_adjoint(before.features, block.in_gradient, before.out_gradient);
    if (index == levels) add_scaled(1, block.in_gradient, before.out_gradient);
    if (index > levels) {
      enlarge_adjoint(block.features, block.in_gradient, before.out_gradient);
      copy(before.out_gradient, blocks_.at(2 * levels - index).out_gradient);
    }
  }
  pull_back_block(0, out);
}

}  // namespace psgd
