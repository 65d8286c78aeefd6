#pragma once

#include <memory>

#include "arrays/array_source.hpp"
#include "numerics/element.hpp"
#include "text/byte_stream.hpp"

namespace psgd {

/// Numbers that follow one another in a stream.
class RawArray final : public ArraySource {
 public:
  RawArray(std::unique_ptr<ByteStream> stream, std::uint64_t offset, Element element,
           Shape array_shape, bool column_major = false);

  void fill_box(const Box& box, MutableView out) override;

 private:
  void fill_in_stored_order(const Shape& stored, const Box& box, MutableView out);
  void read_run(std::uint64_t first, MutableView out);
  void read_exactly(char* out, std::size_t count);
  [[nodiscard]] Error truncated() const;

  std::unique_ptr<ByteStream> stream_;
  std::uint64_t offset_;
  Element element_;
  bool column_major_;
  std::vector<char> buffer_;
};

}  // namespace psgd
