#include "network/fused.hpp"

#include <array>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "network/fused.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "numerics/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

/// The values of a layer's input that are not zero.
template <class Real>
struct Input {
  const std::uint32_t* index;  ///< null where a dense input meets a single output
  const Real* value;
  std::size_t count;
};

/// sums += Σ value × its row of weights, for `tile` vectors of each row. Taking `ways` inputs at a
/// time keeps enough independent sums in flight.
template <std::size_t tile, std::size_t ways, class Real>
HWY_INLINE void gather_tile(const Real* weights, std::size_t stride, Input<Real> input,
                            Real* sums) {
  const hn::ScalableTag<Real> d;
  const std::size_t lanes = hn::Lanes(d);
  std::array<decltype(hn::Zero(d)), tile * ways> partial;
  for (std::size_t t = 0; t < tile * ways; ++t)
    partial[t] = t < tile ? hn::LoadU(d, sums + t * lanes) : hn::Zero(d);
  const auto add = [&](std::size_t k, std::size_t way) HWY_ATTR {
    const Real* row = weights + input.index[k] * stride;
    const auto value = hn::Set(d, input.value[k]);
    for (std::size_t t = 0; t < tile; ++t)
      partial[way * tile + t] =
          hn::MulAdd(value, hn::LoadU(d, row + t * lanes), partial[way * tile + t]);
  };
  std::size_t k = 0;
  for (; k + ways <= input.count; k += ways) {
    for (std::size_t way = 0; way < ways; ++way) add(k + way, way);
  }
  for (; k < input.count; ++k) add(k, 0);
  for (std::size_t t = tile; t < tile * ways; ++t)
    partial[t % tile] = hn::Add(partial[t % tile], partial[t]);
  for (std::size_t t = 0; t < tile; ++t) hn::StoreU(partial[t], d, sums + t * lanes);
}

/// Each input's row of weights += its value × delta, for `tile` vectors of each row.
template <std::size_t tile, class Real>
HWY_INLINE void scatter_tile(Real* weights, std::size_t stride, Input<Real> input,
                             const Real* delta) {
  const hn::ScalableTag<Real> d;
  const std::size_t lanes = hn::Lanes(d);
  std::array<decltype(hn::Zero(d)), tile> change;
  for (std::size_t t = 0; t < tile; ++t) change[t] = hn::LoadU(d, delta + t * lanes);
  for (std::size_t k = 0; k < input.count; ++k) {
    Real* row = weights + input.index[k] * stride;
    const auto value = hn::Set(d, input.value[k]);
    for (std::size_t t = 0; t < tile; ++t)
      hn::StoreU(hn::MulAdd(value, change[t], hn::LoadU(d, row + t * lanes)), d, row + t * lanes);
  }
}

template <class Real>
HWY_INLINE Real inner(const Real* a, const Real* b, std::size_t size) {
  const hn::ScalableTag<Real> full;
  auto sum = hn::Zero(full);
  Real tail = 0;
  for_each_vector<Real>(size, [&](auto d, std::size_t k) HWY_ATTR {
    if constexpr (std::is_same_v<decltype(d), hn::ScalableTag<Real>>) {
      sum = hn::MulAdd(hn::LoadU(d, a + k), hn::LoadU(d, b + k), sum);
    } else {
      tail += lane_sum(d, hn::Mul(hn::LoadU(d, a + k), hn::LoadU(d, b + k)));
    }
  });
  return size < hn::Lanes(full) ? tail : lane_sum(full, sum) + tail;
}

template <class Real>
HWY_INLINE void add_multiple(Real factor, const Real* from, Real* to, std::size_t size) {
  for_each_vector<Real>(size, [&](auto d, std::size_t k) HWY_ATTR {
    hn::StoreU(hn::MulAdd(hn::Set(d, factor), hn::LoadU(d, from + k), hn::LoadU(d, to + k)), d,
               to + k);
  });
}

/// One layer, with its rows of weights padded to whole vectors.
template <class Real>
struct Layer {
  Layer(std::size_t input_count, std::size_t output_count, Real* own_weights, bool is_dense_column)
      : inputs(input_count),
        outputs(output_count),
        stride(is_dense_column ? 1 : ceil_div(outputs, lanes()) * lanes()),
        home(own_weights),
        padded(precision_of<Real>, stride == outputs ? 0 : (inputs + 1) * stride),
        weights(stride == outputs ? home : padded.as<Real>().data()),
        values(stride),
        delta(stride) {
    for (std::size_t row = 0; row <= inputs && weights != home; ++row)
      std::copy_n(home + row * outputs, outputs, weights + row * stride);
  }

  static std::size_t lanes() { return hn::Lanes(hn::ScalableTag<Real>()); }
  [[nodiscard]] Real* bias() const { return weights + inputs * stride; }

  void write_back() const {
    for (std::size_t row = 0; row <= inputs && weights != home; ++row)
      std::copy_n(weights + row * stride, outputs, home + row * outputs);
  }

  /// sums += Wᵀ from
  HWY_INLINE void gather(Input<Real> from, Real* sums) const {
    if (from.count == 0) return;  // rows without any entry have no indices either
    if (from.index == nullptr) return void(*sums += inner(weights, from.value, inputs));
    std::size_t at = 0;
    for (; at + 4 * lanes() <= stride; at += 4 * lanes())
      gather_tile<4, 2>(weights + at, stride, from, sums + at);
    for (; at < stride; at += lanes()) gather_tile<1, 4>(weights + at, stride, from, sums + at);
  }

  /// W += from changeᵀ
  HWY_INLINE void scatter(Input<Real> from, const Real* change) {
    if (from.count == 0) return;
    if (from.index == nullptr) return add_multiple(*change, from.value, weights, inputs);
    std::size_t at = 0;
    for (; at + 4 * lanes() <= stride; at += 4 * lanes())
      scatter_tile<4>(weights + at, stride, from, change + at);
    for (; at < stride; at += lanes()) scatter_tile<1>(weights + at, stride, from, change + at);
  }

  std::size_t inputs;
  std::size_t outputs;
  std::size_t stride;
  Real* home;
  Vector padded;
  Real* weights;
  std::vector<Real> values;  ///< its outputs
  std::vector<Real> delta;
  Input<Real> input{};
  std::vector<std::uint32_t> kept_index;
  std::vector<Real> kept_value;
};

/// The passes over one sample at a time. With sparse rows the first layer's weights are held as
/// V + shift cᵀ, and Wᵀ shift is kept up to date, so that no step touches a row of a zero input.
template <class Real>
class Passes {
 public:
  Passes(const NetworkData& data, Real* x)
      : data_(data),
        rows_(data.samples.inputs.rows),
        shift_(data.scaling.shift.begin(), data.scaling.shift.end()) {
    const std::vector<std::size_t>& widths = data.layers.widths;
    layers_.reserve(data.layers.count());
    for (std::size_t l = 0; l < data.layers.count(); ++l) {
      // A single output of dense rows is vectorised along the inputs instead.
      layers_.emplace_back(widths[l], widths[l + 1], x + data.layers.weights(l).begin,
                           l == 0 && widths[1] == 1 && !rows_.is_sparse());
      if (l > 0) layers_.back().kept_index.resize(widths[l]);
      if (l > 0) layers_.back().kept_value.resize(widths[l]);
    }
    every_.resize(widths[0]);
    std::iota(every_.begin(), every_.end(), 0U);
    if (shift_.empty()) return;
    pending_.resize(first().stride);
    shifted_.resize(first().stride);
    first().gather({every_.data(), shift_.data(), shift_.size()}, shifted_.data());
    for (const double value : data.scaling.shift) shift_square_ += value * value;
  }

  void finish() {
    if (!shift_.empty())
      first().scatter({every_.data(), shift_.data(), shift_.size()}, pending_.data());
    for (const Layer<Real>& layer : layers_) layer.write_back();
  }

  HWY_INLINE const Real* first_sums(std::size_t row) {
    Layer<Real>& layer = first();
    const Range extent = rows_.extent(row);
    const std::uint32_t* index = rows_.is_sparse() ? rows_.indices() + extent.begin
                                 : layer.stride == 1 && Layer<Real>::lanes() > 1 ? nullptr
                                                                                 : every_.data();
    layer.input = {index, rows_.values().as<Real>().data() + extent.begin, extent.size()};
    Real* sums = layer.values.data();
    for (std::size_t k = 0; k < layer.stride; ++k) sums[k] = layer.bias()[k];
    if (!shift_.empty()) {
      add_multiple(static_cast<Real>(data_.scaling.sparse_terms[row].shift_dot), pending_.data(),
                   sums, layer.stride);
      add_multiple(Real{-1}, shifted_.data(), sums, layer.stride);
    }
    layer.gather(layer.input, sums);
    return sums;
  }

  HWY_INLINE void step(Stepper& stepper, std::size_t equation, std::size_t row) {
    const double residual_square = forward(row);
    const double gradient_square =
        stepper.needs_gradient(equation, residual_square) ? backward(row) : 0;
    if (const double s = stepper.length(equation, residual_square, gradient_square); s != 0)
      update(row, s);
  }

  /// For one layer. Returns the row's square.
  HWY_INLINE double add_gradient(std::size_t row, Passes& sums) {
    const double square = forward(row);
    sums.first().input = first().input;
    std::ranges::copy(first().delta, sums.first().delta.begin());
    sums.update(row, -1);
    return square;
  }

  void prefetch_sample(std::size_t row) const {
    rows_.prefetch_row(row);
    if (!shift_.empty()) __builtin_prefetch(&data_.scaling.sparse_terms[row]);
    if (data_.samples.classes.empty()) return data_.samples.targets.rows.prefetch_row(row);
    __builtin_prefetch(&data_.samples.labels[row]);
  }

 private:
  Layer<Real>& first() { return layers_.front(); }

  /// Leaves the residual as the last layer's delta, and returns its square, or else the log loss.
  HWY_INLINE double forward(std::size_t row) {
    first_sums(row);
    for (std::size_t l = 1; l < layers_.size(); ++l) {
      Layer<Real>& layer = layers_[l];
      const std::span<Real> below(layers_[l - 1].values.data(), layer.inputs);
      data_.layers.hidden.apply(below);
      // Only a ReLU's zero has no slope either.
      const bool keeps_zeros = data_.layers.hidden.kind != Activation::Kind::relu;
      std::size_t count = 0;
      for (std::size_t j = 0; j < below.size(); ++j) {
        layer.kept_index[count] = static_cast<std::uint32_t>(j);
        layer.kept_value[count] = below[j];
        count += static_cast<std::size_t>(keeps_zeros) | static_cast<std::size_t>(!(below[j] <= 0));
      }
      layer.input = {layer.kept_index.data(), layer.kept_value.data(), count};
      std::copy_n(layer.bias(), layer.stride, layer.values.data());
      layer.gather(layer.input, layer.values.data());
    }
    Layer<Real>& last = layers_.back();
    data_.layers.output.apply(std::span(last.values.data(), last.outputs));
    const Samples& samples = data_.samples;
    const Real* targets =
        samples.classes.empty() ? samples.targets.rows.values(row).as<Real>().data() : nullptr;
    double square = 0;
    for (std::size_t k = 0; k < last.outputs; ++k) {
      last.delta[k] =
          last.values[k] -
          (targets != nullptr ? targets[k] : static_cast<Real>(k == samples.labels[row]));
      square += static_cast<double>(last.delta[k]) * last.delta[k];
    }
    return data_.has_log_loss ? -std::log(last.values[samples.labels[row]]) : square;
  }

  /// Returns ‖g‖².
  HWY_INLINE double backward(std::size_t row) {
    double square = 0;
    for (std::size_t l = layers_.size(); l-- > 0;) {
      Layer<Real>& layer = layers_[l];
      const Activation& activation = data_.layers.activation(l);
      // The log loss's slope before softmax is the residual itself.
      const bool is_done =
          l + 1 < layers_.size() ? activation.kind == Activation::Kind::relu : data_.has_log_loss;
      if (!is_done)
        activation.pull_back(std::span<const Real>(layer.values.data(), layer.outputs),
                             layer.delta.data());
      const Input<Real> input = layer.input;
      const double input_square = l == 0 && !shift_.empty()
                                      ? data_.scaling.sparse_terms[row].square
                                      : inner(input.value, input.value, input.count);
      square += inner(layer.delta.data(), layer.delta.data(), layer.stride) * (input_square + 1);
      if (l == 0) break;
      std::vector<Real>& below = layers_[l - 1].delta;
      std::fill(below.begin(), below.end(), Real{0});
      for (std::size_t k = 0; k < input.count; ++k) {
        below[input.index[k]] =
            inner(layer.weights + input.index[k] * layer.stride, layer.delta.data(), layer.stride);
      }
    }
    return square;
  }

  HWY_INLINE void update(std::size_t row, double length) {
    for (Layer<Real>& layer : layers_) {
      for (Real& delta : layer.delta) delta = static_cast<Real>(-length * delta);
      layer.scatter(layer.input, layer.delta.data());
      add_multiple(Real{1}, layer.delta.data(), layer.bias(), layer.stride);
    }
    if (shift_.empty()) return;
    add_multiple(Real{-1}, first().delta.data(), pending_.data(), pending_.size());
    add_multiple(static_cast<Real>(data_.scaling.sparse_terms[row].shift_dot - shift_square_),
                 first().delta.data(), shifted_.data(), shifted_.size());
  }

  const NetworkData& data_;
  const RowMatrix& rows_;
  std::vector<Layer<Real>> layers_;
  std::vector<std::uint32_t> every_;
  std::vector<Real> shift_;
  std::vector<Real> pending_;  ///< c
  std::vector<Real> shifted_;  ///< Wᵀ shift
  double shift_square_ = 0;
};

template <class Real>
HWY_FLATTEN void steps_as(const NetworkData& data, Stepper& stepper,
                          std::span<const std::size_t> equations, Real* x) {
  std::vector<std::uint32_t> rows(equations.size());
  for (std::size_t k = 0; k < rows.size(); ++k) rows[k] = data.samples.sets[train][equations[k]];
  Passes<Real> passes(data, x);
  const std::size_t ahead = data.layers.unknowns() > 2000 ? 1 : 16;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (k + 2 * ahead < rows.size()) {
      data.samples.inputs.rows.prefetch_extent(rows[k + 2 * ahead]);
      passes.prefetch_sample(rows[k + ahead]);
    }
    passes.step(stepper, equations[k], rows[k]);
  }
  passes.finish();
}

template <class Real>
void first_layer_as(const NetworkData& data, const Real* x, std::span<const std::uint32_t> rows,
                    const FirstLayerAction& take) {
  constexpr std::size_t batch = 256;
  const std::size_t width = data.layers.widths[1];
  Passes<Real> passes(data, const_cast<Real*>(x));  // only `step` and `finish` write
  std::vector<Real> sums;
  for (std::size_t first = 0; first < rows.size(); first += batch) {
    const Range range{first, std::min(rows.size(), first + batch)};
    sums.resize(range.size() * width);
    for (std::size_t k = range.begin; k < range.end; ++k) {
      if (k + 1 < rows.size()) passes.prefetch_sample(rows[k + 1]);
      std::copy_n(passes.first_sums(rows[k]), width, &sums[(k - first) * width]);
    }
    take(range, view_of(sums));
  }
}

template <class Real>
HWY_FLATTEN double gradient_as(const NetworkData& data, const Real* x, Real* gradient) {
  Passes<Real> passes(data, const_cast<Real*>(x));  // only `step` and `finish` write
  Passes<Real> sums(data, gradient);
  double square = 0;
  for (const std::size_t row : data.samples.sets[train]) square += passes.add_gradient(row, sums);
  sums.finish();
  return square;
}

double run_gradient(const NetworkData& data, View x, MutableView gradient) {
  if (x.precision == Precision::f32)
    return gradient_as(data, x.as<float>().data(), gradient.as<float>().data());
  return gradient_as(data, x.as<double>().data(), gradient.as<double>().data());
}

void run_steps(const NetworkData& data, Stepper& stepper, std::span<const std::size_t> equations,
               MutableView x) {
  if (x.precision == Precision::f32)
    return steps_as(data, stepper, equations, x.as<float>().data());
  steps_as(data, stepper, equations, x.as<double>().data());
}

void run_first_layer(const NetworkData& data, View x, std::span<const std::uint32_t> rows,
                     const FirstLayerAction& take) {
  if (x.precision == Precision::f32) return first_layer_as(data, x.as<float>().data(), rows, take);
  first_layer_as(data, x.as<double>().data(), rows, take);
}

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace psgd {

HWY_EXPORT(run_steps);
HWY_EXPORT(run_gradient);
HWY_EXPORT(run_first_layer);

void fused_steps(const NetworkData& data, Stepper& stepper, std::span<const std::size_t> equations,
                 MutableView x) {
  HWY_DYNAMIC_DISPATCH(run_steps)(data, stepper, equations, x);
}

double fused_gradient(const NetworkData& data, View x, MutableView gradient) {
  return HWY_DYNAMIC_DISPATCH(run_gradient)(data, x, gradient);
}

void first_layer(const NetworkData& data, View x, std::span<const std::uint32_t> rows,
                 const FirstLayerAction& take) {
  HWY_DYNAMIC_DISPATCH(run_first_layer)(data, x, rows, take);
}

}  // namespace psgd
#endif
