#include "numerics/vector.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace psgd {

Vector::Vector(Precision precision, std::size_t size, bool zeroed)
    : view_{nullptr, size, precision} {
  if (size == 0) return;
  constexpr std::size_t alignment = 64;
  std::size_t space = view_.byte_count() + alignment;
  block_.reset(zeroed ? std::calloc(space, 1) : std::malloc(space));
  void* start = block_.get();
  if (start == nullptr) throw std::bad_alloc();
  view_.bytes = static_cast<std::byte*>(std::align(alignment, view_.byte_count(), start, space));
}

Vector Vector::copy_of(View values) { return converted(values, values.precision); }

void copy(View from, MutableView to) {
  assert(from.size == to.size);
  from.visit([&](auto source) {
    to.visit([&](auto target) { std::copy(source.begin(), source.end(), target.begin()); });
  });
}

Vector converted(View values, Precision precision) {
  Vector result = Vector::uninitialized(precision, values.size);
  copy(values, result);
  return result;
}

void fill(MutableView values, double value) {
  if (value == 0) {
    std::ranges::fill(std::span(values.bytes, values.byte_count()), std::byte{});
    return;
  }
  values.visit(
      [&]<class Real>(std::span<Real> all) { std::ranges::fill(all, static_cast<Real>(value)); });
}

std::vector<double> to_doubles(View values) {
  std::vector<double> doubles(values.size);
  copy(values, view_of(doubles));
  return doubles;
}

}  // namespace psgd
