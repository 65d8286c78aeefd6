#pragma once

#include <tiffio.h>

#include "arrays/raw_array.hpp"

// What the tags of a TIFF directory say about its numbers.
namespace psgd {

template <class T>
std::size_t tag(TIFF* file, std::uint32_t name) {
  T value = 0;
  TIFFGetFieldDefaulted(file, name, &value);
  return value;
}

/// Scientific programs describe a whole file in the text of its first directory.
struct TiffDescription {
  explicit TiffDescription(TIFF* file);

  /// The axes along which `pages` pages run.
  [[nodiscard]] Shape page_axes(std::size_t pages, const std::string& label) const;

  std::string text;
  bool is_imagej = false;
  /// Values in all, if stated. Pages beyond the first may then have no directory.
  std::optional<double> stated_values;

  /// The number that follows `key`.
  [[nodiscard]] std::optional<double> number(std::string_view key) const;

 private:
  Shape array_shape_;  ///< as tifffile states it
};

struct PageLayout {
  /// Of the current directory. Refuses a tag that it cannot honour.
  PageLayout(TIFF* file, const TiffDescription& description, const Source& source);

  std::size_t rows;
  std::size_t columns;
  std::size_t samples;     ///< of a pixel, side by side
  std::size_t planes = 1;  ///< that are stored apart; they count as pages, as in tifffile
  std::size_t orientation;

  /// How many numbers a pixel stands for.
  [[nodiscard]] std::size_t channels() const {
    return palette_.empty() ? kept_.size() : palette_.size();
  }
  [[nodiscard]] std::size_t bytes_in(std::size_t pixels) const {
    return ceil_div(pixels * samples * bits_, 8);
  }
  /// Turns a stored row into those numbers. `is_swapped` if it is not in this machine's byte order.
  void decode(char* row, std::size_t pixels, bool is_swapped, std::vector<double>& out) const;

 private:
  void read_palette(TIFF* file);
  void read_meaning(TIFF* file, const TiffDescription& description, const Source& source);

  std::size_t bits_;
  Element element_;
  std::vector<std::size_t> kept_;             ///< the samples that are not alpha
  std::vector<std::vector<double>> palette_;  ///< for each channel
  double offset_ = 0;
  double factor_ = 1;
};

}  // namespace psgd
