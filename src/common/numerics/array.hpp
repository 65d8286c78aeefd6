#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "numerics/vector.hpp"

namespace psgd {

/// Row-major.
struct Array {
  Shape shape;
  Vector values;

  static Array of(const std::vector<double>& list) {
    return {{list.size()}, Vector::copy_of(view_of(list))};
  }
};

/// A range along each axis.
using Box = std::vector<Range>;

inline Box whole_box(const Shape& shape) {
  Box box;
  for (const std::size_t size : shape) box.push_back({0, size});
  return box;
}

inline Shape shape_of(const Box& box) {
  Shape shape;
  for (const Range& range : box) shape.push_back(range.size());
  return shape;
}

/// Like `element_count`, for a shape from a file, whose product may overflow.
inline double claimed_count(const Shape& shape) {
  double count = 1;
  for (const std::size_t size : shape) count *= static_cast<double>(size);
  return count;
}

/// The same values with the order of the axes reversed.
void reverse_axes(View values, const Shape& shape, MutableView out);

/// Named arrays and lists of words that are stored beside a result.
struct Attachments {
  std::map<std::string, Array> arrays;
  std::map<std::string, std::vector<std::string>> words;
};

/// Gives an array that may be too large to hold, one index of its first axis at a time.
using SliceReader = std::function<Vector(std::size_t)>;

}  // namespace psgd
