#pragma once

#include <bit>

#include "numerics/vector.hpp"

namespace psgd {

/// How one number is stored.
struct Element {
  char kind = 'f';  ///< 'f', 'i' or 'u', as in NumPy
  std::size_t size = 8;
  bool big_endian = false;

  static Element of(Precision precision) {
    return {'f', bytes_of(precision), std::endian::native == std::endian::big};
  }

  [[nodiscard]] bool is_supported() const;
  /// Converts `out.size` numbers that lie `stride` bytes apart, aligned or not.
  void convert(const char* bytes, std::ptrdiff_t stride, MutableView out) const;
  void convert(const char* bytes, MutableView out) const {
    convert(bytes, static_cast<std::ptrdiff_t>(size), out);
  }
};

}  // namespace psgd
