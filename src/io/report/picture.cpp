#include "report/picture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cmath>

#include "report/markup.hpp"

namespace psgd {
namespace {

std::string base64(const std::string& bytes) {
  namespace iterators = boost::archive::iterators;
  using Encoder = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  return std::string(Encoder(bytes.data()), Encoder(bytes.data() + bytes.size()))
      .append((3 - bytes.size() % 3) % 3, '=');
}

}  // namespace

Picture::Picture(const Shape& shape, View all, bool has_channels) {
  const bool is_stack = shape.size() == 3 && !has_channels;
  rows = shape[is_stack ? 1 : 0];
  columns = shape[is_stack ? 2 : 1];
  channels = shape.size() == 3 && has_channels ? shape[2] : 1;
  const std::size_t size = rows * columns * channels;
  const std::size_t first = is_stack ? shape[0] / 2 * size : 0;
  values = all[{first, first + size}];
}

Bounds Picture::window() const {
  std::vector<double> sample;
  values.visit([&](auto all) {
    for (std::size_t k = 0; k < all.size(); k += (all.size() >> 16U) | 1U) sample.push_back(all[k]);
  });
  std::erase_if(sample, [](double value) { return !std::isfinite(value); });
  if (sample.empty()) return {0, 1};
  const auto ranked = [&](std::size_t rank) {
    std::ranges::nth_element(sample, sample.begin() + static_cast<std::ptrdiff_t>(rank));
    return sample[rank];
  };
  const std::size_t outliers = sample.size() / 2000;
  const Bounds inner{ranked(outliers), ranked(sample.size() - 1 - outliers)};
  if (inner.lower < inner.upper) return inner;
  const auto [least, most] = std::ranges::minmax(sample);
  return {least, most > least ? most : least + 1};
}

Bitmap Picture::bitmap(Bounds shown, std::size_t longest) const {
  const std::size_t side = 1 + (std::max(rows, columns) - 1) / longest;
  Bitmap image{ceil_div(rows, side), ceil_div(columns, side), channels >= 3 ? 3U : 1U, {}};
  image.samples.reserve(image.rows * image.columns * image.channels);
  values.visit([&](auto all) {
    const auto mean_from = [&](std::size_t top, std::size_t left, std::size_t channel) {
      double sum = 0;
      double count = 0;
      for (std::size_t row = top; row < std::min(rows, top + side); ++row) {
        for (std::size_t column = left; column < std::min(columns, left + side); ++column, ++count)
          sum += all[(row * columns + column) * channels + channel];
      }
      return sum / count;
    };
    for (std::size_t top = 0; top < rows; top += side) {
      for (std::size_t left = 0; left < columns; left += side) {
        for (std::size_t channel = 0; channel < image.channels; ++channel) {
          const double level =
              (mean_from(top, left, channel) - shown.lower) / (shown.upper - shown.lower);
          image.samples.push_back(
              static_cast<std::uint8_t>(level > 0 ? std::min(256 * level, 255.0) : 0));
        }
      }
    }
  });
  return image;
}

std::string Picture::html(const std::string& title, Bounds shown, bool is_large) const {
  return figure(
      title,
      fmt::format(
          R"(<img alt="{}" src="data:image/png;base64,{}"><div class="bar"></div>)"
          R"(<div class="scale"><span>{:.3g}</span><span>{:.3g}</span><span>{:.3g}</span></div>)",
          escaped(title),
          base64(encode_png(bitmap(shown, (channels >= 3 ? 384 : 640) * (is_large ? 2 : 1)))),
          shown.lower, (shown.lower + shown.upper) / 2, shown.upper),
      is_large ? "large" : "");
}

}  // namespace psgd
