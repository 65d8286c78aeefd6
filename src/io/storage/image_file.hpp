#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "numerics/array.hpp"

namespace psgd {

/// Eight bits a sample, grey or RGB.
struct Bitmap {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t channels = 1;
  std::vector<std::uint8_t> samples;
};

std::string encode_png(const Bitmap& bitmap);

/// 32-bit floats. `shape` is pages × rows × columns × channels.
void write_tiff(const std::filesystem::path& path, const Shape& shape, const SliceReader& page);
void write_tiff(const std::filesystem::path& path, const Shape& shape, View values);

}  // namespace psgd
