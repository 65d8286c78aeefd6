#include <tiffio.h>

#include <algorithm>
#include <bit>

#include "arrays/formats.hpp"
#include "arrays/raw_array.hpp"

namespace psgd {
namespace {

using TiffFile = std::unique_ptr<TIFF, decltype(&TIFFClose)>;

bool& had_fault() {
  static bool fault = false;
  return fault;
}

Error damaged(const std::string& label) {
  return input_error("{}: the TIFF file is truncated or damaged; save it again", label);
}

template <class T>
std::size_t tag(TIFF* file, std::uint32_t name) {
  T value = 0;
  TIFFGetFieldDefaulted(file, name, &value);
  return value;
}

/// One plane of one directory. Planes that are stored apart count as pages, as in tifffile.
struct Page {
  toff_t directory;
  std::uint16_t plane;
};

struct PageLayout {
  Shape shape;               ///< rows × columns × samples
  std::size_t channels = 1;  ///< the samples without alpha
  std::size_t planes = 1;
  Element element;
};

PageLayout layout_of(TIFF* file, const std::string& label) {
  const std::size_t samples = tag<std::uint16_t>(file, TIFFTAG_SAMPLESPERPIXEL);
  const bool apart = tag<std::uint16_t>(file, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const std::size_t format = tag<std::uint16_t>(file, TIFFTAG_SAMPLEFORMAT);
  const std::size_t bits = tag<std::uint16_t>(file, TIFFTAG_BITSPERSAMPLE);
  if (format == SAMPLEFORMAT_COMPLEXINT || format == SAMPLEFORMAT_COMPLEXIEEEFP)
    throw complex_data_error(label);
  PageLayout layout{.shape = {tag<std::uint32_t>(file, TIFFTAG_IMAGELENGTH),
                              tag<std::uint32_t>(file, TIFFTAG_IMAGEWIDTH), apart ? 1 : samples},
                    .planes = apart ? samples : 1,
                    .element = {format == SAMPLEFORMAT_IEEEFP ? 'f'
                                : format == SAMPLEFORMAT_INT  ? 'i'
                                                              : 'u',
                                bits / 8, std::endian::native == std::endian::big}};
  layout.channels =
      layout.shape[2] == 2 || layout.shape[2] == 4 ? layout.shape[2] - 1 : layout.shape[2];
  const std::size_t colours = tag<std::uint16_t>(file, TIFFTAG_PHOTOMETRIC);
  if (bits % 8 != 0 || !layout.element.is_supported() || colours > PHOTOMETRIC_PALETTE) {
    throw input_error(
        "{}: this kind of TIFF is not supported; save it as grey or RGB with 8, 16, 32 or 64 bits "
        "a sample",
        label);
  }
  return layout;
}

class TiffArray final : public ArraySource {
 public:
  TiffArray(const std::string& name, Shape array_shape, TiffFile file, std::vector<Page> pages,
            PageLayout layout)
      : ArraySource(name, std::move(array_shape)),
        file_(std::move(file)),
        pages_(std::move(pages)),
        layout_(std::move(layout)) {}

  void fill_box(const Box& box, MutableView out) override {
    Box full = box;
    if (pages_.size() == 1) full.insert(full.begin(), {0, 1});
    if (layout_.channels == 1) full.push_back({0, 1});
    const std::size_t size = out.size / full[0].size();
    for (std::size_t k = 0; k < full[0].size(); ++k) {
      read_page(pages_[full[0].begin + k], {full.begin() + 1, full.end()},
                out[{k * size, (k + 1) * size}]);
    }
  }

 private:
  /// Decodes only the strips or tiles that the box meets.
  void read_page(Page page, const Box& box, MutableView out) {
    TIFF* file = file_.get();
    if (TIFFSetSubDirectory(file, page.directory) == 0) throw damaged(label);
    const Element element = layout_of(file, label).element;
    const bool tiled = TIFFIsTiled(file) != 0;
    const std::size_t height =
        tiled ? tag<std::uint32_t>(file, TIFFTAG_TILELENGTH)
              : std::min(tag<std::uint32_t>(file, TIFFTAG_ROWSPERSTRIP), layout_.shape[0]);
    const std::size_t width =
        tiled ? tag<std::uint32_t>(file, TIFFTAG_TILEWIDTH) : layout_.shape[1];
    const std::size_t samples = layout_.shape[2];
    if (height == 0 || width == 0) throw damaged(label);
    require_memory(claimed_count({height, width, samples, element.size}), label);
    std::vector<char> piece(height * width * samples * element.size);
    std::vector<double> line(width * samples);
    for (std::size_t top = box[0].begin / height * height; top < box[0].end; top += height) {
      for (std::size_t left = box[1].begin / width * width; left < box[1].end; left += width) {
        const auto y = static_cast<std::uint32_t>(top);
        const tmsize_t got =
            tiled ? TIFFReadEncodedTile(
                        file,
                        TIFFComputeTile(file, static_cast<std::uint32_t>(left), y, 0, page.plane),
                        piece.data(), std::ssize(piece))
                  : TIFFReadEncodedStrip(file, TIFFComputeStrip(file, y, page.plane), piece.data(),
                                         std::ssize(piece));
        if (got < 0) throw damaged(label);
        const Range columns{std::max(left, box[1].begin), std::min(left + width, box[1].end)};
        for (std::size_t row = std::max(top, box[0].begin);
             row < std::min(top + height, box[0].end); ++row) {
          element.convert(&piece[(row - top) * line.size() * element.size], view_of(line));
          out.visit([&]<class Real>(std::span<Real> values) {
            Real* target =
                &values[((row - box[0].begin) * box[1].size() + columns.begin - box[1].begin) *
                        box[2].size()];
            for (std::size_t column = columns.begin; column < columns.end; ++column) {
              for (std::size_t c = box[2].begin; c < box[2].end; ++c)
                *target++ = static_cast<Real>(line[(column - left) * samples + c]);
            }
          });
        }
      }
    }
  }

  TiffFile file_;
  std::vector<Page> pages_;
  PageLayout layout_;
};

}  // namespace

std::unique_ptr<ArraySource> open_tiff(const std::filesystem::path& path) {
  const std::string label = path.string();
  TIFFSetWarningHandler(nullptr);
  TIFFSetErrorHandler([](const char* /*module*/, const char* /*format*/, va_list /*arguments*/) {
    had_fault() = true;
  });
  TiffFile file(TIFFOpen(label.c_str(), "rm"),
                TIFFClose);  // not mapped: the pages would count as memory
  if (!file) throw damaged(label);
  const PageLayout layout = layout_of(file.get(), label);
  std::vector<Page> pages;
  do {
    had_fault() = false;
    if ((tag<std::uint32_t>(file.get(), TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0 &&
        !pages.empty())
      continue;
    if (layout_of(file.get(), label).shape != layout.shape)
      throw input_error("{}: page {} differs in size from the first; remove it", label,
                        pages.size() + 1);
    for (std::size_t plane = 0; plane < layout.planes; ++plane)
      pages.push_back({TIFFCurrentDirOffset(file.get()), static_cast<std::uint16_t>(plane)});
  } while (TIFFReadDirectory(file.get()) == 1);
  if (had_fault()) throw damaged(label);

  Shape shape{layout.shape[0], layout.shape[1]};
  if (pages.size() > 1) shape.insert(shape.begin(), pages.size());
  if (layout.channels > 1) shape.push_back(layout.channels);
  return std::make_unique<TiffArray>(label, shape, std::move(file), std::move(pages), layout);
}

}  // namespace psgd
