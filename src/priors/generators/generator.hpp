#pragma once

#include <cstdint>
#include <memory>

#include "numerics/vector.hpp"

namespace psgd {

/// What a generator makes: planes × rows × columns. A vector is one row.
struct Planes {
  std::size_t planes;
  std::size_t rows;
  std::size_t columns;
  Precision precision;

  [[nodiscard]] std::size_t size() const { return planes * rows * columns; }
};

/// A network G from weights to an image whose values are of the order of 1.
class Generator {
 public:
  virtual ~Generator() = default;

  [[nodiscard]] virtual std::size_t weights() const = 0;
  virtual Vector start() = 0;
  /// image = G(weights)
  virtual void generate(View weights, MutableView image) = 0;
  /// out += G'* gradient, at the weights of the last `generate`.
  virtual void add_pull_back(View weights, View gradient, MutableView out) = 0;
};

struct GeneratorOptions {
  std::size_t channels = 0;
  double smoothness = 0;
  double init_scale = 0;
  std::uint64_t seed = 0;
};

/// G(C) = ReLU(U C) v. The grid of C is wider than the image by the reach of U, so that the
/// image has no border.
std::unique_ptr<Generator> make_relu(const Planes& image, const GeneratorOptions& options);

/// G(c) = G(C₀) + Σ(U)^½ c, whose J Jᵀ is the mean of that of the network at its start.
std::unique_ptr<Generator> make_linearized(const Planes& image, const GeneratorOptions& options);

}  // namespace psgd
