#include "storage/image_file.hpp"

#include <png.h>
#include <tiffio.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "base/error.hpp"

namespace psgd {

std::string encode_png(const Bitmap& bitmap) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = checked_cast<png_uint_32>(bitmap.columns);
  image.height = checked_cast<png_uint_32>(bitmap.rows);
  image.format = bitmap.channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY;
  // On noisy pictures the default takes several times as long, to save a fifth of the size.
  image.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, bitmap.samples.data(), 0,
                                nullptr) == 0) {
    throw solver_error("cannot make a PNG image: {}", static_cast<const char*>(image.message));
  }
  bytes.resize(size);
  return bytes;
}

void write_tiff(const std::filesystem::path& path, const Shape& shape, View values) {
  const std::size_t size = values.size / shape[0];
  write_tiff(path, shape, [&](std::size_t page) {
    return Vector::copy_of(values[{page * size, (page + 1) * size}]);
  });
}

void write_tiff(const std::filesystem::path& path, const Shape& shape, const SliceReader& page) {
  const auto require = [](bool succeeded) {
    if (!succeeded) throw std::system_error(errno, std::generic_category());
  };
  TIFFSetErrorHandler(nullptr);
  const bool is_big = element_count(shape) * sizeof(float) > (std::size_t{15} << 28U);
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> file(
      TIFFOpen(path.c_str(), is_big ? "w8" : "w"), TIFFClose);
  require(file != nullptr);
  const auto rows = checked_cast<std::uint32_t>(shape[1]);
  const int channels = checked_cast<int>(shape[3]);
  std::vector<float> line(shape[2] * shape[3]);
  for (std::size_t number = 0; number < shape[0]; ++number) {
    const Vector values = page(number);
    TIFFSetField(file.get(), TIFFTAG_IMAGELENGTH, rows);
    TIFFSetField(file.get(), TIFFTAG_IMAGEWIDTH, checked_cast<std::uint32_t>(shape[2]));
    TIFFSetField(file.get(), TIFFTAG_SAMPLESPERPIXEL, channels);
    TIFFSetField(file.get(), TIFFTAG_BITSPERSAMPLE, 32);
    TIFFSetField(file.get(), TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
    TIFFSetField(file.get(), TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(file.get(), TIFFTAG_PHOTOMETRIC,
                 channels == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    TIFFSetField(file.get(), TIFFTAG_ROWSPERSTRIP, 32);
    for (std::uint32_t row = 0; row < rows; ++row) {
      copy(values[{row * line.size(), (row + 1) * line.size()}], view_of(line));
      require(TIFFWriteScanline(file.get(), line.data(), row, 0) == 1);
    }
    require(TIFFWriteDirectory(file.get()) == 1);
  }
}

}  // namespace psgd
