#include "arrays/tiff_tags.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "arrays/formats.hpp"
#include "base/text.hpp"
#include "text/cells.hpp"

namespace psgd {
namespace {

Error unsupported(const Source& source, std::string_view name, std::size_t value) {
  return input_error(
      "{}: TIFF with {} = {} is not supported; save it as plain grey or RGB, with 8, 16, 32 or 64 "
      "bits a sample",
      source.label(), name, value);
}

/// The library passes a count with the text of a tag that it does not know.
std::string text_in(TIFF* file, std::uint32_t name) {
  const TIFFField* field = TIFFFindField(file, name, TIFF_ASCII);
  std::uint32_t count = UINT32_MAX;
  const char* text = nullptr;
  if (field == nullptr) return "";
  TIFFFieldPassCount(field) != 0 ? TIFFGetField(file, name, &count, &text)
                                 : TIFFGetField(file, name, &text);
  return text == nullptr ? "" : std::string(text, strnlen(text, count));
}

/// The name of a private tag that changes what the samples mean, if the directory has one.
std::optional<std::string> private_meaning(TIFF* file) {
  for (int k = 0; k < TIFFGetTagListCount(file); ++k) {
    const std::uint32_t name = TIFFGetTagListEntry(file, k);
    if (name == 42112 && text_in(file, name).find(R"(role="scale")") != std::string::npos)
      return "GDAL_METADATA";
    if (name == 42113 && lower_case(text_in(file, name)) != "nan") return "GDAL_NODATA";
    if (name == 33445) return "MD_FileTag";
  }
  return std::nullopt;
}

}  // namespace

TiffDescription::TiffDescription(TIFF* file) {
  const char* own = nullptr;
  if (TIFFGetField(file, TIFFTAG_IMAGEDESCRIPTION, &own) == 1) text = own;
  is_imagej = text.starts_with("ImageJ=");
  if (const auto images = is_imagej ? number("\nimages=") : std::nullopt) {
    stated_values = *images * claimed_count({tag<std::uint32_t>(file, TIFFTAG_IMAGELENGTH),
                                             tag<std::uint32_t>(file, TIFFTAG_IMAGEWIDTH),
                                             tag<std::uint16_t>(file, TIFFTAG_SAMPLESPERPIXEL)});
  }
  constexpr std::string_view opening = R"("shape": [)";
  const std::size_t at = text.find(opening);
  if (!text.starts_with('{') || at == std::string::npos) return;
  std::vector<std::string_view> sizes;
  split_cells(std::string_view(text).substr(0, text.find(']', at)).substr(at + opening.size()), ',',
              sizes);
  for (const std::string_view size : sizes) array_shape_.push_back(parse_count(size).value_or(1));
  if (text.find(R"("truncated": true)") != std::string::npos)
    stated_values = claimed_count(array_shape_);
}

std::optional<double> TiffDescription::number(std::string_view key) const {
  const std::size_t at = text.find(key);
  if (at == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(text).substr(at + key.size());
  return parse_number(rest.substr(0, rest.find_first_of("\n\"")), Decimal::point);
}

Shape TiffDescription::page_axes(std::size_t pages, const std::string& label) const {
  Shape axes;
  const auto add = [&](const std::string& key) {
    if (const double size = number(key).value_or(1); size > 1 && size < 1e9)
      axes.push_back(static_cast<std::size_t>(size));
  };
  constexpr std::string_view ome_order = "DimensionOrder=\"XY";
  if (is_imagej) {
    for (const char* key : {"\nframes=", "\nslices=", "\nchannels="}) add(key);
  } else if (const std::size_t at = text.find(ome_order); at != std::string::npos) {
    if (text.find(ome_order, at + 1) != std::string::npos)
      throw input_error("{}: its OME-XML describes several images; save one of them", label);
    for (const std::size_t k : {2, 1, 0})
      add(" Size" + text.substr(std::min(text.size(), at + ome_order.size() + k), 1) + "=\"");
  }
  for (std::size_t k = 0;
       k < array_shape_.size() && claimed_count(axes) < static_cast<double>(pages); ++k) {
    if (array_shape_[k] > 1) axes.push_back(array_shape_[k]);
  }
  if (claimed_count(axes) == static_cast<double>(pages)) return axes;
  return pages > 1 ? Shape{pages} : Shape{};
}

PageLayout::PageLayout(TIFF* file, const TiffDescription& description, const Source& source)
    : rows(tag<std::uint32_t>(file, TIFFTAG_IMAGELENGTH)),
      columns(tag<std::uint32_t>(file, TIFFTAG_IMAGEWIDTH)),
      samples(tag<std::uint16_t>(file, TIFFTAG_SAMPLESPERPIXEL)),
      orientation(tag<std::uint16_t>(file, TIFFTAG_ORIENTATION)),
      bits_(tag<std::uint16_t>(file, TIFFTAG_BITSPERSAMPLE)) {
  const std::size_t format = tag<std::uint16_t>(file, TIFFTAG_SAMPLEFORMAT);
  if (format == SAMPLEFORMAT_COMPLEXINT || format == SAMPLEFORMAT_COMPLEXIEEEFP)
    throw complex_data_error(source.label());
  element_ = {format == SAMPLEFORMAT_IEEEFP ? 'f'
              : format == SAMPLEFORMAT_INT  ? 'i'
                                            : 'u',
              bits_ / 8};
  if (bits_ % 8 == 0 ? !element_.is_supported() || bits_ > 64 : element_.kind != 'u' || bits_ > 16)
    throw unsupported(source, "BitsPerSample", bits_);
  if (const std::size_t depth = tag<std::uint32_t>(file, TIFFTAG_IMAGEDEPTH); depth > 1)
    throw unsupported(source, "ImageDepth", depth);
  if (const std::size_t scheme = tag<std::uint16_t>(file, TIFFTAG_COMPRESSION);
      TIFFIsCODECConfigured(static_cast<std::uint16_t>(scheme)) == 0)
    throw unsupported(source, "Compression", scheme);

  if (tag<std::uint16_t>(file, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE)
    planes = std::exchange(samples, 1);
  std::uint16_t extras = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetFieldDefaulted(file, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  for (std::size_t k = 0; k < samples; ++k) {
    if (k == 0 || k + extras < samples || kinds[k + extras - samples] == EXTRASAMPLE_UNSPECIFIED)
      kept_.push_back(k);
  }
  read_meaning(file, description, source);
}

void PageLayout::read_meaning(TIFF* file, const TiffDescription& description,
                              const Source& source) {
  std::uint16_t colours = PHOTOMETRIC_MINISBLACK;
  TIFFGetField(file, TIFFTAG_PHOTOMETRIC, &colours);
  if (colours > PHOTOMETRIC_PALETTE)
    throw unsupported(source, "PhotometricInterpretation", colours);
  const std::optional<bool> as_shown = source.reading.as_shown;
  if (as_shown == false) return;
  if (const auto name = private_meaning(file))
    throw stored_pixels_doubt(source.label(),
                              "its tag " + *name + " changes what the samples mean");
  // ImageJ measures through its calibration, and takes a palette or an inversion for display only.
  if (const auto function = description.is_imagej ? description.number("\ncf=") : std::nullopt) {
    if (*function != 0)
      throw stored_pixels_doubt(source.label(), "ImageJ's calibration (cf) is no straight line");
    offset_ = description.number("\nc0=").value_or(0);
    factor_ = description.number("\nc1=").value_or(1);
    return;
  }
  if (description.is_imagej && !as_shown) return;
  if (colours == PHOTOMETRIC_PALETTE) {
    if (kept_.size() > 1 || planes > 1 || element_.kind != 'u' || bits_ > 16)
      throw unsupported(source, "a ColorMap and bits a pixel", bits_ * samples * planes);
    read_palette(file);
  }
  // tifffile marks every array of true and false in this way.
  if (colours != PHOTOMETRIC_MINISWHITE ||
      (bits_ == 1 && description.text.starts_with('{') && !as_shown))
    return;
  // Detectors give their counts this tag, so that they look like film.
  if (!as_shown && !source.reading.is_picture) {
    throw input_error(
        R"({}: it is min-is-white, so it shows the negative of its numbers; set problem.pixels to "stored" or "shown")",
        source.label());
  }
  factor_ = -1;
  offset_ = element_.kind == 'u' ? std::ldexp(1, static_cast<int>(bits_)) - 1 : 0;
}

void PageLayout::read_palette(TIFF* file) {
  std::uint16_t* red = nullptr;
  std::uint16_t* green = nullptr;
  std::uint16_t* blue = nullptr;
  if (TIFFGetField(file, TIFFTAG_COLORMAP, &red, &green, &blue) != 1) return;
  bool has_8_bits = true;  // as v, 256 v or 257 v
  unsigned highest = 0;
  for (const std::uint16_t* channel : {red, green, blue}) {
    palette_.emplace_back(channel, channel + (std::size_t{1} << bits_));
    for (const unsigned level : std::span(channel, palette_[0].size())) {
      has_8_bits = has_8_bits && (level % 256 == 0 || level % 257 == 0);
      highest = std::max(highest, level);
    }
  }
  for (std::vector<double>& channel : palette_) {
    for (double& level : channel)
      level = has_8_bits && highest > 255 ? std::floor(level / 256) : level;
  }
  if (palette_[0] == palette_[1] && palette_[0] == palette_[2]) palette_.resize(1);
}

void PageLayout::decode(char* row, std::size_t pixels, bool is_swapped,
                        std::vector<double>& out) const {
  out.resize(pixels * samples);
  if (bits_ % 8 == 0) {
    Element{element_.kind, element_.size, is_swapped != (std::endian::native == std::endian::big)}
        .convert(row, view_of(out));
  } else {
    for (std::size_t k = 0, bit = 0; k < out.size(); ++k) {
      unsigned value = 0;
      for (; bit < (k + 1) * bits_; ++bit)
        value = 2 * value + ((static_cast<unsigned char>(row[bit / 8]) >> (7 - bit % 8)) & 1U);
      out[k] = value;
    }
  }
  if (palette_.empty() && kept_.size() == samples && factor_ == 1 && offset_ == 0) return;
  const std::vector<double> stored = std::exchange(out, {});
  for (std::size_t first = 0; first < stored.size(); first += samples) {
    for (std::size_t c = 0; c < channels(); ++c) {
      out.push_back(palette_.empty() ? offset_ + factor_ * stored[first + kept_[c]]
                                     : palette_[c][static_cast<std::size_t>(stored[first])]);
    }
  }
}

}  // namespace psgd
