#include <png.h>

#include "arrays/formats.hpp"
#include "arrays/raw_array.hpp"

namespace psgd {
namespace {

struct PngReader {
  explicit PngReader(ByteStream& stream)
      : png(png_create_read_struct(PNG_LIBPNG_VER_STRING, &stream, fail, ignore)),
        info(png_create_info_struct(png)) {
    png_set_read_fn(png, &stream, read);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  [[noreturn]] static void fail(png_structp png, png_const_charp message) {
    throw input_error("{}: the PNG file is damaged ({}); save it again",
                      static_cast<ByteStream*>(png_get_error_ptr(png))->label, message);
  }
  static void ignore(png_structp /*png*/, png_const_charp /*warning*/) {}
  static void read(png_structp png, png_bytep out, std::size_t count) {
    if (static_cast<ByteStream*>(png_get_io_ptr(png))->read(out, count) < count)
      fail(png, "truncated");
  }

  png_structp png;
  png_infop info;
};

}  // namespace

// The stored samples, with no gamma applied: they are measurements.
std::unique_ptr<ArraySource> open_png(const std::filesystem::path& path) {
  const auto stream = open_stream(path);
  const PngReader reader(*stream);
  png_read_info(reader.png, reader.info);
  png_set_expand(reader.png);
  png_set_strip_alpha(reader.png);
  png_set_interlace_handling(reader.png);
  png_read_update_info(reader.png, reader.info);

  Shape shape{png_get_image_height(reader.png, reader.info),
              png_get_image_width(reader.png, reader.info)};
  if (const std::size_t channels = png_get_channels(reader.png, reader.info); channels > 1)
    shape.push_back(channels);
  const std::size_t row_bytes = png_get_rowbytes(reader.png, reader.info);
  require_memory(claimed_count({shape[0], row_bytes}), stream->label);
  const auto bytes = std::make_shared<GrowingArray<png_byte>>();
  bytes->extend(shape[0] * row_bytes);
  std::vector<png_bytep> rows(shape[0]);
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = bytes->data() + row * row_bytes;
  png_read_image(reader.png, rows.data());
  const Element element{'u', png_get_bit_depth(reader.png, reader.info) / 8U, true};
  return std::make_unique<RawArray>(
      memory_stream(stream->label, bytes, bytes->data(), bytes->size()), 0, element, shape);
}

}  // namespace psgd
