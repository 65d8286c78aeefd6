#include "generators/features.hpp"

#include <Eigen/Core>
#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {
namespace {

constexpr double leak = 0.2;

template <class Real>
using Row = Eigen::Array<Real, Eigen::Dynamic, 1>;

template <class Real, class Byte>
auto row_of(const Features& features, BasicView<Byte> values, std::size_t row) {
  const std::size_t width = features.columns * features.channels;
  using Mapped = std::conditional_t<std::is_const_v<Byte>, const Row<Real>, Row<Real>>;
  return Eigen::Map<Mapped>(values.template as<Real>().data() + row * width,
                            static_cast<Eigen::Index>(width));
}

/// A value for each channel, repeated along a row, so that whole rows can be worked on at once.
template <class Real>
Row<Real> along_row(const Features& features, const std::vector<double>& by_channel) {
  return Eigen::Map<const Eigen::ArrayXd>(by_channel.data(), std::ssize(by_channel))
      .cast<Real>()
      .replicate(static_cast<Eigen::Index>(features.columns), 1);
}

/// The mean over the image of each channel, from sums down the columns.
template <class Real>
std::vector<double> channel_means(const Features& features, const Row<Real>& sums) {
  std::vector<double> means(features.channels);
  for (Eigen::Index k = 0; k < sums.size(); ++k)
    means[k % features.channels] += sums[k] / static_cast<double>(features.rows * features.columns);
  return means;
}

/// The coarse neighbour that has a quarter's share in a fine index; its own has the rest.
std::size_t neighbour(std::size_t fine, std::size_t coarse_size) {
  return fine % 2 == 0 ? std::max<std::size_t>(fine / 2, 1) - 1
                       : std::min(fine / 2 + 1, coarse_size - 1);
}

/// Calls `action(fine value, own coarse value, its neighbour's)` by index within a row.
template <class Action>
void for_each_in_row(const Features& fine, Action&& action) {
  const std::size_t channels = fine.channels;
  for (std::size_t column = 0; column < fine.columns; ++column) {
    const std::size_t other = neighbour(column, fine.columns / 2) * channels;
    for (std::size_t c = 0; c < channels; ++c)
      action(column * channels + c, column / 2 * channels + c, other + c);
  }
}

}  // namespace

void pool(const Features& fine, View in, MutableView coarse) {
  fill(coarse, 0);
  with_real(in.precision, [&]<class Real>(Real /*zero*/) {
    for (std::size_t row = 0; row < fine.rows; ++row) {
      const Real* from = row_of<Real>(fine, in, row).data();
      Real* to = row_of<Real>(fine.halved(), coarse, row / 2).data();
      for_each_in_row(fine, [&](std::size_t k, std::size_t own, std::size_t /*other*/) {
        to[own] += from[k] / 4;
      });
    }
  });
}

void add_pool_adjoint(const Features& fine, View coarse, MutableView out) {
  with_real(out.precision, [&]<class Real>(Real /*zero*/) {
    for (std::size_t row = 0; row < fine.rows; ++row) {
      const Real* from = row_of<Real>(fine.halved(), coarse, row / 2).data();
      Real* to = row_of<Real>(fine, out, row).data();
      for_each_in_row(fine, [&](std::size_t k, std::size_t own, std::size_t /*other*/) {
        to[k] += from[own] / 4;
      });
    }
  });
}

void enlarge(const Features& fine, View coarse, MutableView out) {
  with_real(out.precision, [&]<class Real>(Real /*zero*/) {
    Row<Real> mixed(fine.columns / 2 * fine.channels);
    for (std::size_t row = 0; row < fine.rows; ++row) {
      Eigen::Map<Row<Real>>(mixed.data(), mixed.size()) =
          (3 * row_of<Real>(fine.halved(), coarse, row / 2) +
           row_of<Real>(fine.halved(), coarse, neighbour(row, fine.rows / 2))) *
          Real{0.0625};
      const Real* from = mixed.data();
      Real* to = row_of<Real>(fine, out, row).data();
      for_each_in_row(fine, [&](std::size_t k, std::size_t own, std::size_t other) {
        to[k] = 3 * from[own] + from[other];
      });
    }
  });
}

void enlarge_adjoint(const Features& fine, View in, MutableView coarse) {
  fill(coarse, 0);
  with_real(in.precision, [&]<class Real>(Real /*zero*/) {
    Row<Real> mixed(fine.columns / 2 * fine.channels);
    for (std::size_t row = 0; row < fine.rows; ++row) {
      mixed.setZero();
      const Real* from = row_of<Real>(fine, in, row).data();
      Real* to = mixed.data();
      for_each_in_row(fine, [&](std::size_t k, std::size_t own, std::size_t /*other*/) {
        to[own] += 3 * from[k];
      });
      for_each_in_row(fine, [&](std::size_t k, std::size_t /*own*/, std::size_t other) {
        to[other] += from[k];
      });
      row_of<Real>(fine.halved(), coarse, row / 2) += mixed * Real{0.1875};
      row_of<Real>(fine.halved(), coarse, neighbour(row, fine.rows / 2)) += mixed * Real{0.0625};
    }
  });
}

std::vector<double> normalise_and_activate(const Features& features, MutableView values,
                                           const std::vector<double>& bias, MutableView out) {
  return with_real(values.precision, [&]<class Real>(Real /*zero*/) {
    Row<Real> sums = Row<Real>::Zero(features.columns * features.channels);
    Row<Real> squares = sums;
    for (std::size_t row = 0; row < features.rows; ++row) {
      sums += row_of<Real>(features, values, row);
      squares += row_of<Real>(features, values, row).square();
    }
    const std::vector<double> means = channel_means(features, sums);
    std::vector<double> factors = channel_means(features, squares);
    for (std::size_t c = 0; c < factors.size(); ++c)
      factors[c] = 1 / std::sqrt(std::max(0.0, factors[c] - means[c] * means[c]) + 1e-5);
    const Row<Real> mean = along_row<Real>(features, means);
    const Row<Real> factor = along_row<Real>(features, factors);
    const Row<Real> shift = along_row<Real>(features, bias);
    for (std::size_t row = 0; row < features.rows; ++row) {
      auto normalised = row_of<Real>(features, values, row);
      normalised = (normalised - mean) * factor;
      row_of<Real>(features, out, row) =
          (normalised + shift).max(static_cast<Real>(leak) * (normalised + shift));
    }
    return factors;
  });
}

std::vector<double> pull_back_activation(const Features& features, View normalised,
                                         const std::vector<double>& bias,
                                         const std::vector<double>& factors, MutableView gradient) {
  return with_real(gradient.precision, [&]<class Real>(Real /*zero*/) {
    const Row<Real> shift = along_row<Real>(features, bias);
    Row<Real> sums = Row<Real>::Zero(shift.size());
    Row<Real> products = sums;
    for (std::size_t row = 0; row < features.rows; ++row) {
      const auto value = row_of<Real>(features, normalised, row);
      auto change = row_of<Real>(features, gradient, row);
      // Without a branch, which would be taken at random.
      for (Eigen::Index k = 0; k < shift.size(); ++k) {
        change[k] *= static_cast<Real>((1 + leak) / 2) +
                     std::copysign(static_cast<Real>((1 - leak) / 2), value[k] + shift[k]);
      }
      sums += change;
      products += change * value;
    }
    std::vector<double> means = channel_means(features, sums);
    const Row<Real> mean = along_row<Real>(features, means);
    const Row<Real> product = along_row<Real>(features, channel_means(features, products));
    const Row<Real> factor = along_row<Real>(features, factors);
    for (std::size_t row = 0; row < features.rows; ++row) {
      auto change = row_of<Real>(features, gradient, row);
      change = factor * (change - mean - row_of<Real>(features, normalised, row) * product);
    }
    scale(view_of(means), static_cast<double>(features.rows * features.columns));
    return means;
  });
}

}  // namespace psgd
