#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "base/random.hpp"
#include "generators/generator.hpp"
#include "numerics/convolution.hpp"
#include "numerics/fourier.hpp"

namespace psgd {
namespace {

constexpr double reach = 3;

/// The kernel of U. It does not smooth along an axis of length 1.
Array smoothing_kernel(const Planes& image, const GeneratorOptions& options) {
  const auto side = [&](std::size_t size) {
    return static_cast<double>(size) + (size > 1 ? 2 * std::round(reach * options.smoothness) : 0);
  };
  const double weights =
      side(image.rows) * side(image.columns) * claimed_count({image.planes, options.channels});
  require_memory(5 * weights * static_cast<double>(bytes_of(image.precision)),
                 fmt::format("the relu network, with {:.0f} weights,", weights));
  const auto taps = [&](std::size_t size) {
    return gaussian_taps(size > 1 ? options.smoothness : 0, reach);
  };
  return outer_product(taps(image.rows), taps(image.columns));
}

class Relu final : public Generator {
 public:
  Relu(const Planes& image, const GeneratorOptions& options)
      : image_(image),
        options_(options),
        smoothing_(smoothing_kernel(image, options), image.rows, image.columns, 1, image.precision),
        sums_(image.precision, image.rows * image.columns),
        active_(image.size() * options.channels) {}

  [[nodiscard]] std::size_t weights() const override { return maps() * smoothing_.patch_size(); }

  Vector start() override {
    Vector first = converted(
        view_of(Random(options_.seed, Purpose::prior).normals(weights(), options_.init_scale)),
        image_.precision);
    // Under a very smooth U a channel may be negative everywhere, and would never learn.
    for (std::size_t map = 0; map < maps(); ++map) {
      smoothing_.apply(first[grid(map)], sums_);
      if (std::ranges::max(to_doubles(sums_)) <= 0) scale(first[grid(map)], -1);
    }
    return first;
  }

  void generate(View weights, MutableView image) override {
    fill(image, 0);
    for (std::size_t map = 0; map < maps(); ++map) {
      smoothing_.apply(weights[grid(map)], sums_);
      image[plane(map)].visit([&]<class Real>(std::span<Real> pixels) {
        const Real* sums = sums_.as<Real>().data();
        const auto v = static_cast<Real>(output_weight(map));
        std::uint8_t* active = &active_[map * pixels.size()];
        for (std::size_t k = 0; k < pixels.size(); ++k)
          pixels[k] += v * (sums[k] > 0 ? sums[k] : 0);
        for (std::size_t k = 0; k < pixels.size(); ++k) active[k] = sums[k] > 0 ? 1 : 0;
      });
    }
  }

  void add_pull_back(View /*weights*/, View gradient, MutableView out) override {
    if (std::ranges::find(active_, 1) == active_.end()) {
      throw solver_error(
          "every ReLU of the prior is dead, so no step can change the image; raise "
          "prior.init_scale, or lower prior.smoothness");
    }
    for (std::size_t map = 0; map < maps(); ++map) {
      gradient[plane(map)].visit([&]<class Real>(std::span<const Real> pixels) {
        Real* masked = sums_.as<Real>().data();
        const std::uint8_t* active = &active_[map * pixels.size()];
        for (std::size_t k = 0; k < pixels.size(); ++k)
          masked[k] = static_cast<Real>(active[k]) * pixels[k];
      });
      add_scaled(output_weight(map), smoothing_.apply_adjoint(sums_), out[grid(map)]);
    }
  }

 private:
  [[nodiscard]] std::size_t maps() const { return image_.planes * options_.channels; }
  [[nodiscard]] Range grid(std::size_t map) const {
    return {map * smoothing_.patch_size(), (map + 1) * smoothing_.patch_size()};
  }
  [[nodiscard]] Range plane(std::size_t map) const {
    return {map / options_.channels * sums_.size(), (map / options_.channels + 1) * sums_.size()};
  }
  [[nodiscard]] double output_weight(std::size_t map) const {
    return (map % options_.channels % 2 == 0 ? 1 : -1) /
           std::sqrt(static_cast<double>(options_.channels));
  }

  Planes image_;
  GeneratorOptions options_;
  Convolution smoothing_;
  Vector sums_;
  std::vector<std::uint8_t> active_;
};

/// Σ(U) is a convolution too. On a torus with room around the image, its root is one in Fourier
/// space.
class Linearized final : public Generator {
 public:
  Linearized(const Planes& image, const GeneratorOptions& options)
      : image_(image), offset_(image.precision, image.size()) {
    Relu network(image, options);
    network.generate(network.start(), offset_);
    const Array kernel = smoothing_kernel(image, options);
    rows_ = fast_length(std::max(image.rows, kernel.shape[0]) + kernel.shape[0] - 1);
    columns_ = fast_length(std::max(image.columns, kernel.shape[1]) + kernel.shape[1] - 1);
    std::vector<double> wrapped(rows_ * columns_);
    for (std::size_t k = 0; k < kernel.values.size(); ++k)
      wrapped[k / kernel.shape[1] * columns_ + k % kernel.shape[1]] = kernel.values.as<double>()[k];
    Fourier::Spectrum spectrum = fourier_.forward(wrapped, columns_);
    for (auto& value : spectrum) value = std::norm(value);
    std::vector<double> sigma = fourier_.inverse(spectrum, columns_);  // ⟨u_i, u_j⟩
    const double own = sigma[0];
    for (double& value : sigma)
      value *= 0.5 * (1 - std::acos(std::clamp(value / own, -1.0, 1.0)) / std::numbers::pi);
    for (const auto& value : fourier_.forward(sigma, columns_))
      roots_.push_back(std::sqrt(std::max(0.0, value.real())));
  }

  [[nodiscard]] std::size_t weights() const override { return image_.planes * roots_.size(); }
  Vector start() override { return {image_.precision, weights()}; }

  void generate(View weights, MutableView image) override {
    for (std::size_t plane = 0; plane < image_.planes; ++plane) {
      const std::vector<double> torus = rooted(to_doubles(weights[grid(plane)]));
      for (std::size_t row = 0; row < image_.rows; ++row)
        copy(view_of(torus)[on_torus(row)], image[in_image(plane, row)]);
    }
    add_scaled(1, offset_, image);
  }

  void add_pull_back(View /*weights*/, View gradient, MutableView out) override {
    Vector pulled(out.precision, roots_.size());
    for (std::size_t plane = 0; plane < image_.planes; ++plane) {
      std::vector<double> torus(roots_.size());
      for (std::size_t row = 0; row < image_.rows; ++row)
        copy(gradient[in_image(plane, row)], view_of(torus)[on_torus(row)]);
      copy(view_of(rooted(torus)), pulled);
      add_scaled(1, pulled, out[grid(plane)]);
    }
  }

 private:
  static std::size_t fast_length(std::size_t length) {
    for (;; ++length) {
      std::size_t rest = length;
      for (const std::size_t factor : {2, 3, 5}) {
        while (rest % factor == 0) rest /= factor;
      }
      if (rest == 1) return length;
    }
  }

  std::vector<double> rooted(const std::vector<double>& torus) {
    Fourier::Spectrum spectrum = fourier_.forward(torus, columns_);
    for (std::size_t k = 0; k < spectrum.size(); ++k) spectrum[k] *= roots_[k];
    return fourier_.inverse(std::move(spectrum), columns_);
  }

  [[nodiscard]] Range grid(std::size_t plane) const {
    return {plane * roots_.size(), (plane + 1) * roots_.size()};
  }
  [[nodiscard]] Range on_torus(std::size_t row) const {
    return {row * columns_, row * columns_ + image_.columns};
  }
  [[nodiscard]] Range in_image(std::size_t plane, std::size_t row) const {
    const std::size_t first = (plane * image_.rows + row) * image_.columns;
    return {first, first + image_.columns};
  }

  Planes image_;
  Vector offset_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::vector<double> roots_;
  Fourier fourier_;
};

}  // namespace

std::unique_ptr<Generator> make_relu(const Planes& image, const GeneratorOptions& options) {
  return std::make_unique<Relu>(image, options);
}

std::unique_ptr<Generator> make_linearized(const Planes& image, const GeneratorOptions& options) {
  return std::make_unique<Linearized>(image, options);
}

}  // namespace psgd
