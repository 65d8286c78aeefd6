#include "numerics/array.hpp"

namespace psgd {

void reverse_axes(View values, const Shape& shape, MutableView out) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = 1; axis < shape.size(); ++axis)
    strides[axis] = strides[axis - 1] * shape[axis - 1];
  Shape index(shape.size());
  std::size_t place = 0;
  out.visit([&]<class Real>(std::span<Real> reversed) {
    for (const Real value : values.as<Real>()) {
      reversed[place] = value;
      for (std::size_t axis = shape.size(); axis-- > 0;) {
        place += strides[axis];
        if (++index[axis] < shape[axis]) break;
        place -= strides[axis] * std::exchange(index[axis], 0);
      }
    }
  });
}

}  // namespace psgd
