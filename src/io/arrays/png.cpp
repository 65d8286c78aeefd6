#include <png.h>

#include "arrays/formats.hpp"
#include "arrays/raw_array.hpp"
#include "arrays/rearranged.hpp"

namespace psgd {
namespace {

struct PngReader {
  explicit PngReader(ByteStream& stream)
      : png(png_create_read_struct(PNG_LIBPNG_VER_STRING, &stream, fail, ignore)),
        info(png_create_info_struct(png)) {
    png_set_read_fn(png, &stream, read);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS,
                                reinterpret_cast<png_const_bytep>("acTL\0pCAL\0eXIf"), 3);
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

  /// One of those that the constructor keeps.
  [[nodiscard]] std::optional<std::span<const png_byte>> chunk(std::string_view name) const {
    png_unknown_chunkp chunks = nullptr;
    const int count = png_get_unknown_chunks(png, info, &chunks);
    for (const png_unknown_chunk& own : std::span(chunks, count)) {
      if (reinterpret_cast<const char*>(own.name) == name) return std::span(own.data, own.size);
    }
    return std::nullopt;
  }

  [[nodiscard]] bool has_grey_palette() const {
    png_colorp colours = nullptr;
    int count = 0;
    png_get_PLTE(png, info, &colours, &count);
    return std::ranges::all_of(std::span(colours, count), [](png_color colour) {
      return colour.red == colour.green && colour.red == colour.blue;
    });
  }

  png_structp png;
  png_infop info;
};

/// Exif data is a TIFF header and a directory of 12-byte entries.
std::size_t orientation_in(std::span<const png_byte> exif) {
  const auto word = [&](std::size_t at, std::size_t size) {
    std::size_t value = 0;
    for (std::size_t k = 0; k < size && at + size <= exif.size(); ++k)
      value = 256 * value + exif[exif[0] == 'M' ? at + k : at + size - 1 - k];
    return value;
  };
  const std::size_t directory = word(4, 4);
  for (std::size_t k = 0; k < word(directory, 2); ++k) {
    const std::size_t entry = directory + 2 + 12 * k;
    if (word(entry, 2) == 274) return std::clamp<std::size_t>(word(entry + 8, 2), 1, 8);
  }
  return 1;
}

}  // namespace

// The stored samples, with no gamma applied: they are measurements.
std::unique_ptr<ArraySource> open_png(const Source& source) {
  const auto stream = open_stream(source.path);
  const PngReader reader(*stream);
  png_read_info(reader.png, reader.info);
  if (reader.chunk("acTL"))
    throw input_error("{}: this PNG is animated (acTL); save its frames as files, or as a TIFF",
                      stream->label);
  if (reader.chunk("pCAL") && source.reading.as_shown != false)
    throw stored_pixels_doubt(stream->label, "its pCAL chunk maps the samples to other values");
  if (png_get_color_type(reader.png, reader.info) == PNG_COLOR_TYPE_PALETTE &&
      source.reading.as_shown != false) {
    png_set_palette_to_rgb(reader.png);
    if (reader.has_grey_palette()) png_set_rgb_to_gray(reader.png, PNG_ERROR_ACTION_NONE, -1, -1);
  }
  png_set_gamma(reader.png, 1, 1);
  png_set_packing(reader.png);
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
  png_read_end(reader.png, reader.info);
  const Element element{'u', png_get_bit_depth(reader.png, reader.info) / 8U, true};
  return upright(
      std::make_unique<RawArray>(memory_stream(stream->label, bytes, bytes->data(), bytes->size()),
                                 0, element, shape),
      0, orientation_in(reader.chunk("eXIf").value_or(std::span<const png_byte>())));
}

}  // namespace psgd
