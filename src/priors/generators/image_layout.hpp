#pragma once

#include "generators/generator.hpp"
#include "numerics/array.hpp"
#include "problem/description.hpp"

namespace psgd {

/// Between a problem's unknown and a generator's planes, which differ only where colours alternate.
class ImageLayout {
 public:
  explicit ImageLayout(const Description& description) : has_channels_(description.has_channels) {
    Shape shape = description.shape;
    shape.insert(shape.begin(), 3 - shape.size(), 1);
    planes = has_channels_ ? Planes{shape[2], shape[0], shape[1], description.precision}
                           : Planes{shape[0], shape[1], shape[2], description.precision};
  }

  Planes planes{};

  [[nodiscard]] Vector to_planes(Vector image) const {
    return transposed(std::move(image), planes.rows * planes.columns);
  }
  [[nodiscard]] Vector to_image(Vector values) const {
    return transposed(std::move(values), planes.planes);
  }

 private:
  [[nodiscard]] Vector transposed(Vector values, std::size_t rows) const {
    if (!has_channels_) return values;
    Vector result(values.precision(), values.size());
    reverse_axes(values, {rows, values.size() / rows}, result);
    return result;
  }

  bool has_channels_;
};

}  // namespace psgd
