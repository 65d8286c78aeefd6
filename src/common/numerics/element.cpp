#include "numerics/element.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace psgd {
namespace {

struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = (bits >> 10U) & 31;
    const int fraction = bits & 1023;
    const double sign = (bits >> 15U) != 0 ? -1 : 1;
    if (exponent == 31) return fraction == 0 ? sign * HUGE_VAL : std::nan("");
    return sign *
           (exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25));
  }
};

template <class Stored, bool Swaps, class Real>
void convert_run(const char* bytes, auto stride, std::span<Real> values) {
  for (std::ptrdiff_t k = 0; k < std::ssize(values); ++k) {
    std::array<char, sizeof(Stored)> own;
    std::memcpy(own.data(), bytes + k * stride, own.size());
    if (Swaps) std::ranges::reverse(own);
    values[k] = static_cast<Real>(static_cast<double>(std::bit_cast<Stored>(own)));
  }
}

template <class Stored>
void convert_from(const char* bytes, std::ptrdiff_t stride, bool swaps, MutableView out) {
  // With a stride that the compiler knows, it uses vector instructions.
  constexpr std::integral_constant<std::ptrdiff_t, sizeof(Stored)> packed;
  out.visit([&](auto values) {
    if (swaps) return convert_run<Stored, true>(bytes, stride, values);
    if (stride == packed) return convert_run<Stored, false>(bytes, packed, values);
    convert_run<Stored, false>(bytes, stride, values);
  });
}

/// Converts from whichever of the types has this size.
template <class... Stored>
void convert_by_size(std::size_t size, auto... arguments) {
  ((sizeof(Stored) == size ? convert_from<Stored>(arguments...) : void()), ...);
}

}  // namespace

bool Element::is_supported() const {
  if (!std::has_single_bit(size)) return false;
  return kind == 'f' ? size >= 2 && size <= sizeof(long double)
                     : (kind == 'i' || kind == 'u') && size <= 8;
}

void Element::convert(const char* bytes, std::ptrdiff_t stride, MutableView out) const {
  using namespace std;
  const bool swaps = size > 1 && big_endian != (endian::native == endian::big);
  if (kind == 'f')
    convert_by_size<Half, float, double, long double>(size, bytes, stride, swaps, out);
  if (kind == 'i')
    convert_by_size<int8_t, int16_t, int32_t, int64_t>(size, bytes, stride, swaps, out);
  if (kind == 'u')
    convert_by_size<uint8_t, uint16_t, uint32_t, uint64_t>(size, bytes, stride, swaps, out);
}

}  // namespace psgd
