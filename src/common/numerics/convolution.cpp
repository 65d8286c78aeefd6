#include "numerics/convolution.hpp"

#include <algorithm>
#include <cmath>

namespace psgd {

std::vector<double> gaussian_taps(double width, double reach) {
  const auto radius = static_cast<std::ptrdiff_t>(std::round(width * reach));
  std::vector<double> taps;
  for (std::ptrdiff_t k = -radius; k <= radius; ++k)
    taps.push_back(k == 0 ? 1 : std::exp(-0.5 * std::pow(static_cast<double>(k) / width, 2)));
  scale(view_of(taps), 1 / std::reduce(taps.begin(), taps.end()));
  return taps;
}

Array outer_product(const std::vector<double>& column, const std::vector<double>& row) {
  Array product{{column.size(), row.size()}, Vector(Precision::f64, column.size() * row.size())};
  for (std::size_t i = 0; i < column.size(); ++i)
    add_scaled(column[i], view_of(row), product.values[{i * row.size(), (i + 1) * row.size()}]);
  return product;
}

// The patch is handled as one long row; what falls between the output's rows is thrown away.
Convolution::Convolution(const Array& kernel, std::size_t rows, std::size_t columns,
                         std::size_t channels, Precision precision)
    : rows_(rows),
      width_(columns * channels),
      patch_rows_(rows + kernel.shape[0] - 1),
      stride_((columns + kernel.shape[1] - 1) * channels),
      front_(precision, 2 * patch_size()),
      back_(precision, 2 * patch_size()) {
  const std::size_t height = kernel.shape[0];
  const std::size_t width = kernel.shape[1];
  const std::span<const double> weights = kernel.values.as<double>();
  const auto peak = static_cast<std::size_t>(
      std::ranges::max_element(weights, {}, [](double w) { return std::abs(w); }) -
      weights.begin());
  std::vector<Tap> all;
  std::vector<Tap> down;
  std::vector<Tap> across;
  bool is_product = true;
  for (std::size_t i = 0; i < height; ++i) {
    const double in_column = weights[i * width + peak % width];
    down.push_back({(height - 1 - i) * stride_, in_column});
    for (std::size_t j = 0; j < width; ++j) {
      const double in_row = weights[peak / width * width + j] / weights[peak];
      if (i == 0) across.push_back({(width - 1 - j) * channels, in_row});
      all.push_back({down[i].offset + across[j].offset, weights[i * width + j]});
      is_product = is_product && std::abs(in_column * in_row - all.back().weight) <=
                                     1e-13 * std::abs(weights[peak]);
    }
  }
  if (is_product) add_pass(down, down[0].offset);
  add_pass(is_product ? across : all, is_product ? across[0].offset : all[0].offset);
}

void Convolution::add_pass(std::vector<Tap> taps, std::size_t span) {
  std::erase_if(taps, [](const Tap& tap) { return tap.weight == 0; });
  Pass pass{taps, taps, span};
  for (Tap& tap : pass.mirrored) tap.offset = span - tap.offset;
  passes_.push_back(std::move(pass));
}

std::size_t Convolution::taps() const {
  std::size_t count = 0;
  for (const Pass& pass : passes_) count += pass.taps.size();
  return count;
}

void Convolution::apply(View patch, MutableView out) {
  for (const Pass& pass : passes_) {
    const MutableView next = back_[{0, patch.size - pass.span}];
    apply_stencil(pass.taps, patch, next);
    patch = next;
    std::swap(front_, back_);
  }
  for (std::size_t row = 0; row < rows_; ++row)
    copy(patch[{row * stride_, row * stride_ + width_}], out[{row * width_, (row + 1) * width_}]);
}

View Convolution::apply_adjoint(View values) {
  const std::size_t margin = patch_size() - ((rows_ - 1) * stride_ + width_);
  std::size_t size = patch_size() + margin;
  fill(front_[{0, size}], 0);
  for (std::size_t row = 0; row < rows_; ++row) {
    copy(values[{row * width_, (row + 1) * width_}],
         front_[{margin + row * stride_, margin + row * stride_ + width_}]);
  }
  for (const Pass& pass : passes_) {
    apply_stencil(pass.mirrored, front_[{0, size}], back_[{0, size - pass.span}]);
    size -= pass.span;
    std::swap(front_, back_);
  }
  return front_[{0, size}];
}

}  // namespace psgd
