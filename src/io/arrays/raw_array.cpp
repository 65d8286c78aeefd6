#include "arrays/raw_array.hpp"

#include <algorithm>

#include <cmath>
#include <cstring>

#include "base/text.hpp"

namespace psgd {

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
