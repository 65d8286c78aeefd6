#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/memory.hpp"

namespace psgd {

/// The value is the size of one number in bytes.
enum class Precision : std::uint8_t { f32 = 4, f64 = 8 };

template <class Real>
constexpr Precision precision_of = static_cast<Precision>(sizeof(Real));

constexpr std::size_t bytes_of(Precision precision) { return static_cast<std::size_t>(precision); }

/// Calls `action` with a zero of the precision's type.
template <class Action>
decltype(auto) with_real(Precision precision, Action&& action) {
  return precision == Precision::f32 ? action(0.0F) : action(0.0);
}

using Shape = std::vector<std::size_t>;

inline std::size_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
}

constexpr std::size_t ceil_div(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;
  [[nodiscard]] std::size_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

struct Bounds {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
  [[nodiscard]] bool any() const { return *this != Bounds{}; }
  bool operator==(const Bounds&) const = default;
};

/// A span of floats or doubles. The precision is a run-time value, so only kernels are templates.
template <class Byte>
struct BasicView {
  Byte* bytes = nullptr;
  std::size_t size = 0;
  Precision precision = Precision::f64;

  template <class Real>
  [[nodiscard]] auto as() const {
    assert(size == 0 || precision == precision_of<Real>);
    using Element = std::conditional_t<std::is_const_v<Byte>, const Real, Real>;
    return std::span<Element>(reinterpret_cast<Element*>(bytes), size);
  }
  template <class Action>
  decltype(auto) visit(Action&& action) const {
    return precision == Precision::f32 ? action(as<float>()) : action(as<double>());
  }
  BasicView operator[](Range range) const {
    assert(range.end <= size);
    return {bytes + range.begin * bytes_of(precision), range.size(), precision};
  }
  [[nodiscard]] std::size_t byte_count() const { return size * bytes_of(precision); }
  operator BasicView<const std::byte>() const requires(!std::is_const_v<Byte>) {
    return {bytes, size, precision};
  }
};
using View = BasicView<const std::byte>;
using MutableView = BasicView<std::byte>;

template <class Container>
auto view_of(Container&& values) {
  using Element = std::remove_pointer_t<decltype(values.data())>;
  using Byte = std::conditional_t<std::is_const_v<Element>, const std::byte, std::byte>;
  return BasicView<Byte>{reinterpret_cast<Byte*>(values.data()), values.size(),
                         precision_of<Element>};
}

/// Owns numbers aligned for vector loads. A large one costs memory only where it was written,
/// which lets a worker address the whole iterate and hold only its own blocks.
class Vector {
 public:
  Vector() = default;
  /// All zeros.
  Vector(Precision precision, std::size_t size) : Vector(precision, size, true) {}
  static Vector uninitialized(Precision precision, std::size_t size) {
    return {precision, size, false};
  }
  static Vector copy_of(View values);

  Vector(const Vector& other) : Vector(copy_of(other)) {}
  Vector(Vector&& other) noexcept { swap(other); }
  Vector& operator=(Vector other) noexcept {
    swap(other);
    return *this;
  }
  ~Vector() = default;

  [[nodiscard]] std::size_t size() const { return view_.size; }
  [[nodiscard]] bool empty() const { return view_.size == 0; }
  [[nodiscard]] Precision precision() const { return view_.precision; }

  [[nodiscard]] View view() const { return view_; }
  [[nodiscard]] MutableView view() { return view_; }
  operator View() const { return view_; }
  operator MutableView() { return view_; }
  View operator[](Range range) const { return view_[range]; }
  MutableView operator[](Range range) { return view_[range]; }
  template <class Real>
  [[nodiscard]] std::span<Real> as() {
    return view_.as<Real>();
  }
  template <class Real>
  [[nodiscard]] std::span<const Real> as() const {
    return view_.as<Real>();
  }

 private:
  Vector(Precision precision, std::size_t size, bool zeroed);
  void swap(Vector& other) noexcept {
    std::swap(block_, other.block_);
    std::swap(view_, other.view_);
  }

  std::unique_ptr<void, FreeMemory> block_;
  MutableView view_;
};

/// Converts between precisions where they differ.
void copy(View from, MutableView to);
Vector converted(View values, Precision precision);
void fill(MutableView values, double value);
std::vector<double> to_doubles(View values);

}  // namespace psgd
