#include "arrays/raw_array.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/text.hpp"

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

template <class Stored>
void convert_from(const char* bytes, MutableView out) {
  out.visit([&]<class Real>(std::span<Real> values) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      Stored stored;
      std::memcpy(&stored, bytes + k * sizeof(Stored), sizeof(Stored));
      values[k] = static_cast<Real>(static_cast<double>(stored));
    }
  });
}

/// Converts from whichever of the types has this size.
template <class... Stored>
void convert_by_size(std::size_t size, const char* bytes, MutableView out) {
  ((sizeof(Stored) == size ? convert_from<Stored>(bytes, out) : void()), ...);
}

}  // namespace

bool Element::is_supported() const {
  if (!std::has_single_bit(size)) return false;
  return kind == 'f' ? size >= 2 && size <= sizeof(long double)
                     : (kind == 'i' || kind == 'u') && size <= 8;
}

void Element::convert(char* bytes, MutableView out) const {
  if (size > 1 && big_endian != (std::endian::native == std::endian::big)) {
    for (std::size_t k = 0; k < out.size; ++k)
      std::reverse(bytes + k * size, bytes + (k + 1) * size);
  }
  if (kind == 'f') convert_by_size<Half, float, double, long double>(size, bytes, out);
  if (kind == 'i')
    convert_by_size<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(size, bytes, out);
  if (kind == 'u')
    convert_by_size<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(size, bytes, out);
}

RawArray::RawArray(std::unique_ptr<ByteStream> stream, std::uint64_t offset, Element element,
                   Shape array_shape, bool column_major)
    : ArraySource(stream->label, std::move(array_shape)),
      stream_(std::move(stream)),
      offset_(offset),
      element_(element),
      column_major_(column_major && !is_vector()) {
  const double bytes = claimed_count(shape) * static_cast<double>(element.size);
  if (const auto size = stream_->size();
      size && static_cast<double>(*size) < static_cast<double>(offset) + bytes)
    throw truncated();
}

Error RawArray::truncated() const {
  return input_error(
      "{}: the file is truncated: its header claims the shape {}, which needs {}; copy or save it "
      "again",
      label, format_shape(shape),
      format_bytes(claimed_count(shape) * static_cast<double>(element_.size)));
}

void RawArray::read_exactly(char* out, std::size_t count) {
  if (stream_->read(out, count) < count) throw truncated();
}

void RawArray::read_run(std::uint64_t first, MutableView out) {
  constexpr std::size_t piece = 1U << 15U;
  stream_->seek(offset_ + first * element_.size);
  for (std::size_t done = 0; done < out.size; done += piece) {
    const Range part{done, std::min(out.size, done + piece)};
    buffer_.resize(part.size() * element_.size);
    read_exactly(buffer_.data(), buffer_.size());
    element_.convert(buffer_.data(), out[part]);
  }
  // A compressed stream compares its checksum only at its end.
  if (first + out.size == element_count(shape)) stream_->read_text(1);
}

void RawArray::fill_in_stored_order(const Shape& stored, const Box& box, MutableView out) {
  std::size_t run = 1;
  for (std::size_t axis = box.size(); axis-- > 0;) {
    run *= box[axis].size();
    if (box[axis].size() < stored[axis]) break;
  }
  for (std::size_t done = 0; done < out.size; done += run) {
    std::uint64_t first = 0;
    for (std::size_t axis = box.size(), rest = done, stride = 1; axis-- > 0;) {
      first += (box[axis].begin + rest % box[axis].size()) * stride;
      rest /= box[axis].size();
      stride *= stored[axis];
    }
    read_run(first, out[{done, done + run}]);
  }
}

void RawArray::fill_box(const Box& box, MutableView out) {
  if (!column_major_) return fill_in_stored_order(shape, box, out);
  if (!stream_->size()) {
    // Each box would take a pass over the compressed stream.
    require_memory({.each_worker = claimed_count(shape) * static_cast<double>(element_.size)},
                   label);
    const auto bytes = std::make_shared<GrowingArray<char>>();
    stream_->seek(std::exchange(offset_, 0));
    const std::size_t count = element_count(shape) * element_.size;
    read_exactly(bytes->extend(count), count);
    stream_->read_text(1);
    stream_ = memory_stream(label, bytes, bytes->data(), count);
  }
  const Box reversed(box.rbegin(), box.rend());
  Vector stored = Vector::uninitialized(out.precision, out.size);
  fill_in_stored_order({shape.rbegin(), shape.rend()}, reversed, stored);
  reverse_axes(stored, shape_of(reversed), out);
}

}  // namespace psgd
