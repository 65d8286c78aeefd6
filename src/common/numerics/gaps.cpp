#include "numerics/gaps.hpp"

#include <algorithm>
#include <cmath>

namespace psgd {
namespace {

template <class Real>
void fill_line(Real* line, std::size_t size, std::size_t stride) {
  for (std::size_t begin = 0, end = 0; begin < size; begin = end + 1) {
    for (end = begin; end < size && std::isnan(line[end * stride]);) ++end;
    if (end - begin == size) return;
    const double after = line[(end < size ? end : begin - 1) * stride];
    const double before = begin > 0 ? line[(begin - 1) * stride] : after;
    for (std::size_t k = begin; k < end; ++k) {
      const double part = static_cast<double>(k + 1 - begin) / static_cast<double>(end + 1 - begin);
      line[k * stride] = static_cast<Real>(std::lerp(before, after, part));
    }
  }
}

}  // namespace

std::size_t count_gaps(View values) {
  return values.visit([](auto all) {
    return static_cast<std::size_t>(
        std::ranges::count_if(all, [](auto value) { return std::isnan(value); }));
  });
}

void zero_at_gaps(View data, MutableView values) {
  data.visit([&](auto all) {
    values.visit([&](auto own) {
      for (std::size_t k = 0; k < all.size(); ++k) own[k] = std::isnan(all[k]) ? 0 : own[k];
    });
  });
}

void fill_gaps(MutableView values, const Shape& shape, std::size_t axis) {
  std::size_t stride = 1;
  for (std::size_t later = axis + 1; later < shape.size(); ++later) stride *= shape[later];
  values.visit([&](auto all) {
    for (std::size_t first = 0; first < all.size(); first += shape[axis] * stride) {
      for (std::size_t k = 0; k < stride; ++k) fill_line(&all[first + k], shape[axis], stride);
    }
  });
}

}  // namespace psgd
