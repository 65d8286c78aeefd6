#include <Eigen/Core>

#include "generators/conv3.hpp"

namespace psgd {
namespace {

/// A column for each pixel, or for each input of a tap.
template <class Real, class Byte>
auto matrix(BasicView<Byte> values, std::size_t channels) {
  using Plain = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;
  return Eigen::Map<std::conditional_t<std::is_const_v<Byte>, const Plain, Plain>>(
      values.template as<Real>().data(), static_cast<Eigen::Index>(channels),
      static_cast<Eigen::Index>(values.size / channels));
}

class EigenConv3 final : public Conv3 {
 public:
  explicit EigenConv3(const Features& features) : features_(features) {}

  void forward(View weights, View in, MutableView out) override {
    fill(out, 0);
    with_real(in.precision, [&]<class Real>(Real /*zero*/) {
      const auto of = [&](auto values) { return matrix<Real>(values, features_.channels); };
      for_each_product([&](Range tap, Range from, Range to) {
        of(out[to]).noalias() += of(weights[tap]) * of(in[from]);
      });
    });
  }

  void backward(View weights, View in, View out_gradient, MutableView weight_gradient,
                MutableView in_gradient) override {
    fill(weight_gradient, 0);
    fill(in_gradient, 0);
    with_real(in.precision, [&]<class Real>(Real /*zero*/) {
      const auto of = [&](auto values) { return matrix<Real>(values, features_.channels); };
      for_each_product([&](Range tap, Range from, Range to) {
        of(weight_gradient[tap]).noalias() += of(out_gradient[to]) * of(in[from]).transpose();
        if (in_gradient.size != 0)
          of(in_gradient[from]).noalias() += of(weights[tap]).transpose() * of(out_gradient[to]);
      });
    });
  }

 private:
  /// One matrix product for each tap and each row of the output.
  template <class Action>
  void for_each_product(Action&& action) const {
    const auto [rows, columns, channels] = features_;
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t tap = 0; tap < 9; ++tap) {
        if (row + tap / 3 == 0 || row + tap / 3 > rows) continue;
        const std::size_t length = (tap % 3 == 1 ? columns : columns - 1) * channels;
        const std::size_t from =
            ((row + tap / 3 - 1) * columns + (tap % 3 == 2 ? 1 : 0)) * channels;
        const std::size_t to = (row * columns + (tap % 3 == 0 ? 1 : 0)) * channels;
        action(Range{tap * channels * channels, (tap + 1) * channels * channels},
               Range{from, from + length}, Range{to, to + length});
      }
    }
  }

  Features features_;
};

}  // namespace

std::unique_ptr<Conv3> make_eigen_conv3(const Features& features) {
  return std::make_unique<EigenConv3>(features);
}

}  // namespace psgd
