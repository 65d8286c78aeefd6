#pragma once

#include "base/share.hpp"
#include "options/source.hpp"
#include "problem/evaluator.hpp"

namespace psgd {

/// Equations that the calling program evaluates. Each is `width` values, one after another.
class FunctionShard final : public Shard {
 public:
  /// It has no equations until `take`.
  FunctionShard(Description own, Source own_source, Shape own_data_shape);

  [[nodiscard]] std::size_t size() const override { return ids_.size(); }
  [[nodiscard]] std::size_t id(std::size_t i) const override { return ids_[i]; }
  [[nodiscard]] std::size_t values_in(std::size_t /*i*/) const override { return width; }
  void data(std::size_t i, std::span<double> out) const override {
    std::copy_n(&y[i * width], width, out.begin());
  }
  [[nodiscard]] std::unique_ptr<Evaluator> evaluator() const override;

  [[nodiscard]] std::span<const std::size_t> ids() const { return ids_; }
  [[nodiscard]] std::vector<std::size_t> ids_of(Share share) const;
  /// Makes these its equations, with zeros as their data.
  void take(Share share);
  /// Null if F cannot be given a part of its equations.
  [[nodiscard]] std::unique_ptr<FunctionRows> bind(std::span<const std::size_t> ids) const;
  [[nodiscard]] bool is_linear() const { return !functions.matrix.empty(); }

  const Source source;
  const Functions& functions;
  const Shape data_shape;
  const std::size_t width;
  /// Where the derivative comes from.
  enum class Derivative : std::uint8_t { differences, jacobian, adjoint } derivative;
  /// Whether an equation's value is the same whichever others are evaluated with it.
  bool is_separable = false;
  std::vector<double> y;
  std::unique_ptr<FunctionRows> all;  ///< of this shard; null if it has none

 private:
  std::vector<std::size_t> ids_;
};

}  // namespace psgd
