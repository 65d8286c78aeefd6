#pragma once

#include <cmath>

#include "numerics/vector.hpp"

// Vector operations, compiled for several instruction sets and chosen at run time. Arguments have
// one size and one precision.
namespace psgd {

/// Summed in double precision, because the merge rule subtracts two nearly equal inner products.
double dot(View a, View b);
inline double squared_norm(View a) { return dot(a, a); }
inline double root_mean_square(View a) {
  return std::sqrt(squared_norm(a) / static_cast<double>(a.size));
}
double squared_distance(View a, View b);

/// y += scale x
void add_scaled(double scale, View x, MutableView y);

/// y = clip(y + scale x). Returns the squared distance that was clipped away.
double add_scaled_clipped(double scale, View x, MutableView y, Bounds bounds);

/// y += weight (x - y)
void blend(double weight, View x, MutableView y);

/// out = a + b
void add(View a, View b, MutableView out);
/// out = a - b
void subtract(View a, View b, MutableView out);

/// values *= factors
void multiply(View factors, MutableView values);

void scale(MutableView values, double factor);
void clip(MutableView values, Bounds bounds);

struct Tap {
  std::size_t offset;
  double weight;
};
/// out[k] = Σ weight × in[k + offset]. Here `in` is longer than `out`, by the largest offset.
void apply_stencil(std::span<const Tap> taps, View in, MutableView out);

const char* instruction_set_name();

}  // namespace psgd
