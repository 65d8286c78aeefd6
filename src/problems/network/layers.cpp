#include "network/layers.hpp"

#include <Eigen/Core>

namespace psgd {
namespace {

template <class Real>
using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Real>
auto as_matrix(std::span<Real> values, std::size_t columns) {
  using Plain = Matrix<std::remove_const_t<Real>>;
  using Mapped = std::conditional_t<std::is_const_v<Real>, const Plain, Plain>;
  return Eigen::Map<Mapped>(values.data(), static_cast<Eigen::Index>(values.size() / columns),
                            static_cast<Eigen::Index>(columns));
}

template <class Real>
auto layer_of(const Layers& layers, std::size_t layer, std::span<Real> x) {
  return as_matrix(x.subspan(layers.weights(layer).begin, layers.weights(layer).size()),
                   layers.widths[layer + 1]);
}

template <class Real>
void activate(const Activation& activation, Matrix<Real>& batch) {
  for (Eigen::Index row = 0; row < batch.rows(); ++row)
    activation.apply(std::span<Real>(batch.row(row).data(), batch.cols()));
}

template <class Real>
Matrix<Real> through(const Layers& layers, std::size_t layer, std::span<const Real> x,
                     const Matrix<Real>& batch) {
  const auto weights = layer_of(layers, layer, x);
  Matrix<Real> next = batch * weights.topRows(batch.cols());
  next.rowwise() += weights.row(batch.cols());
  activate(layers.activation(layer), next);
  return next;
}

/// The input and each layer's output.
template <class Real>
std::vector<Matrix<Real>> trace(const Layers& layers, std::span<const Real> x,
                                const std::vector<double>& input) {
  std::vector<Matrix<Real>> values{as_matrix(std::span(input), input.size()).template cast<Real>()};
  for (std::size_t layer = 0; layer < layers.count(); ++layer)
    values.push_back(through(layers, layer, x, values.back()));
  return values;
}

}  // namespace

Vector Layers::finish_batch(View x, View first_layer) const {
  return x.visit([&]<class Real>(std::span<const Real> weights) {
    Matrix<Real> batch = as_matrix(first_layer.as<Real>(), widths[1]);
    activate(activation(0), batch);
    for (std::size_t layer = 1; layer < count(); ++layer)
      batch = through(*this, layer, weights, batch);
    return Vector::copy_of(view_of(std::span(batch.data(), batch.size())));
  });
}

std::vector<double> Layers::forward(View x, const std::vector<double>& input) const {
  return x.visit([&](auto weights) {
    const auto outputs = trace(*this, weights, input).back();
    return std::vector<double>(outputs.data(), outputs.data() + outputs.size());
  });
}

void Layers::add_adjoint(View x, const std::vector<double>& input, const std::vector<double>& w,
                         MutableView out) const {
  x.visit([&]<class Real>(std::span<const Real> all) {
    const std::vector<Matrix<Real>> values = trace(*this, all, input);
    Eigen::Matrix<Real, 1, Eigen::Dynamic> delta =
        as_matrix(std::span(w), w.size()).template cast<Real>();
    for (std::size_t layer = count(); layer-- > 0;) {
      activation(layer).pull_back(std::span(values[layer + 1].data(), widths[layer + 1]),
                                  delta.data());
      auto gradient = layer_of(*this, layer, out.as<Real>());
      const Eigen::Index inputs = values[layer].cols();
      for (Eigen::Index j = 0; j < inputs; ++j) gradient.row(j) += values[layer](0, j) * delta;
      gradient.row(inputs) += delta;
      if (layer > 0)
        delta = (delta * layer_of(*this, layer, all).topRows(inputs).transpose()).eval();
    }
  });
}

}  // namespace psgd
