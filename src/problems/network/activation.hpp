#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

namespace psgd {

struct Activation {
  enum class Kind : std::uint8_t { linear, relu, tanh, sigmoid, softmax, saturated };

  Kind kind = Kind::linear;
  double height = 1;
  double width = 1;
  double slope = 0.9091;
  double knee = 8;

  template <class Real>
  void apply(std::span<Real> values) const {
    if (kind == Kind::relu) {
      for (Real& t : values) t = std::max(t, Real{0});
    } else if (kind == Kind::tanh) {
      for (Real& t : values)
        t = static_cast<Real>(height) * std::tanh(t / static_cast<Real>(width));
    } else if (kind == Kind::sigmoid) {
      for (Real& t : values) t = 1 / (1 + std::exp(std::min(-t, Real{farthest})));
    } else if (kind == Kind::softmax) {
      const Real top = *std::ranges::max_element(values);
      Real sum = 0;
      for (Real& t : values) sum += t = std::exp(std::max(t - top, Real{-farthest}));
      for (Real& t : values) t /= sum;
    } else if (kind == Kind::saturated) {
      for (Real& t : values) {
        const Real inside = std::clamp(t, static_cast<Real>(-knee), static_cast<Real>(knee));
        t = inside + static_cast<Real>(slope) * (t - inside);
      }
    }
  }

  /// w ← J* w, for the derivative J at the point whose image is `outputs`.
  template <class Real>
  void pull_back(std::span<const Real> outputs, Real* w) const {
    Real mean = 0;
    for (std::size_t k = 0; k < outputs.size() && kind == Kind::softmax; ++k)
      mean += outputs[k] * w[k];
    for (std::size_t k = 0; k < outputs.size() && kind != Kind::linear; ++k) {
      const Real h = outputs[k];
      if (kind == Kind::relu) w[k] = h > 0 ? w[k] : 0;
      if (kind == Kind::tanh) w[k] *= static_cast<Real>((height - h * h / height) / width);
      if (kind == Kind::sigmoid) w[k] *= h * (1 - h);
      if (kind == Kind::softmax) w[k] = h * (w[k] - mean);
      if (kind == Kind::saturated && std::abs(h) > knee) w[k] *= static_cast<Real>(slope);
    }
  }

 private:
  /// Beyond this exponent results would turn subnormal, which is slow, and differ by nothing.
  static constexpr int farthest = 36;
};

}  // namespace psgd
