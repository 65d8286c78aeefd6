#include "numerics/frame.hpp"

#include <algorithm>

namespace psgd {
namespace {

/// Takes the values of `source` at these offsets along each axis.
Vector gathered(View source, const Shape& shape,
                const std::vector<std::vector<std::size_t>>& indices) {
  std::vector<std::size_t> starts{0};
  for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    std::vector<std::size_t> longer;
    for (const std::size_t start : starts) {
      for (const std::size_t index : indices[axis])
        longer.push_back((start + index) * shape[axis + 1]);
    }
    starts = std::move(longer);
  }
  Vector result = Vector::uninitialized(source.precision, starts.size() * indices.back().size());
  result.view().visit([&]<class Real>(std::span<Real> out) {
    auto next = out.begin();
    for (const std::size_t start : starts) {
      for (const std::size_t index : indices.back()) *next++ = source.as<Real>()[start + index];
    }
  });
  return result;
}

}  // namespace

Vector Frame::cropped(View values) const {
  std::vector<std::vector<std::size_t>> indices;
  for (const Range& range : box) {
    auto& own = indices.emplace_back(range.size());
    std::iota(own.begin(), own.end(), range.begin);
  }
  return gathered(values, whole, indices);
}

Vector Frame::extended(View values) const {
  std::vector<std::vector<std::size_t>> indices(box.size());
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    const std::size_t period = 2 * box[axis].size();
    for (std::size_t k = 0; k < whole[axis]; ++k) {
      const std::size_t at = (k + period - box[axis].begin % period) % period;
      indices[axis].push_back(std::min(at, period - 1 - at));
    }
  }
  return gathered(values, shape_of(box), indices);
}

}  // namespace psgd
