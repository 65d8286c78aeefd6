#include <algorithm>
#include <cmath>

#include "arrays/formats.hpp"
#include "arrays/rearranged.hpp"
#include "arrays/tiff_tags.hpp"

namespace psgd {
namespace {

using TiffFile = std::unique_ptr<TIFF, decltype(&TIFFClose)>;

bool& had_fault() {
  thread_local bool fault = false;
  return fault;
}

Error damaged(const std::string& label) {
  return input_error("{}: the TIFF file is truncated or damaged; save it again", label);
}

struct Page {
  toff_t directory = 0;
  std::uint16_t plane = 0;
  /// Where its samples begin, if they follow those of the page before with no directory of their
  /// own.
  std::optional<std::uint64_t> offset;
};

class TiffArray final : public ArraySource {
 public:
  TiffArray(Source source, Shape array_shape, std::size_t page_axes, TiffFile file,
            std::vector<Page> pages, TiffDescription description)
      : ArraySource(source.label(), std::move(array_shape)),
        source_(std::move(source)),
        page_axes_(page_axes),
        file_(std::move(file)),
        pages_(std::move(pages)),
        description_(std::move(description)) {}

  void fill_box(const Box& box, MutableView out) override {
    Box part(box.begin() + static_cast<std::ptrdiff_t>(page_axes_), box.end());
    part.resize(3, {0, 1});
    const std::size_t size = element_count(shape_of(part));
    for (std::size_t k = 0; k < out.size / size; ++k) {
      std::size_t page = 0;
      for (std::size_t axis = page_axes_, rest = k, stride = 1; axis-- > 0; stride *= shape[axis]) {
        page += (box[axis].begin + rest % box[axis].size()) * stride;
        rest /= box[axis].size();
      }
      read_page(pages_[page], part, out[{k * size, (k + 1) * size}]);
    }
  }

 private:
  /// Decodes only the strips or tiles that the box meets.
  void read_page(const Page& page, const Box& box, MutableView out) {
    TIFF* file = file_.get();
    if (TIFFSetSubDirectory(file, page.directory) == 0) throw damaged(label);
    const PageLayout layout(file, description_, source_);
    const bool tiled = TIFFIsTiled(file) != 0;
    const std::size_t height =
        page.offset ? 1
        : tiled     ? tag<std::uint32_t>(file, TIFFTAG_TILELENGTH)
                    : std::min(tag<std::uint32_t>(file, TIFFTAG_ROWSPERSTRIP), layout.rows);
    const std::size_t width = tiled ? tag<std::uint32_t>(file, TIFFTAG_TILEWIDTH) : layout.columns;
    if (height == 0 || width == 0) throw damaged(label);
    const std::size_t row_bytes = layout.bytes_in(width);
    require_memory(claimed_count({height + 200, row_bytes}), label);
    std::vector<char> piece(height * row_bytes);
    std::vector<double> line;
    for (std::size_t top = box[0].begin / height * height; top < box[0].end; top += height) {
      for (std::size_t left = box[1].begin / width * width; left < box[1].end; left += width) {
        read_piece(page, top, left, piece);
        const Range columns{std::max(left, box[1].begin), std::min(left + width, box[1].end)};
        for (std::size_t row = std::max(top, box[0].begin);
             row < std::min(top + height, box[0].end); ++row) {
          layout.decode(&piece[(row - top) * row_bytes], width,
                        page.offset && TIFFIsByteSwapped(file) != 0, line);
          out.visit([&]<class Real>(std::span<Real> values) {
            Real* target =
                &values[((row - box[0].begin) * box[1].size() + columns.begin - box[1].begin) *
                        box[2].size()];
            for (std::size_t column = columns.begin; column < columns.end; ++column) {
              for (std::size_t c = box[2].begin; c < box[2].end; ++c)
                *target++ = static_cast<Real>(line[(column - left) * layout.channels() + c]);
            }
          });
        }
      }
    }
  }

  void read_piece(const Page& page, std::size_t top, std::size_t left, std::vector<char>& piece) {
    TIFF* file = file_.get();
    const auto x = static_cast<std::uint32_t>(left);
    const auto y = static_cast<std::uint32_t>(top);
    const tmsize_t size = std::ssize(piece);
    bool is_whole = false;
    if (page.offset) {
      TIFFGetSeekProc(file)(TIFFClientdata(file), *page.offset + top * piece.size(), SEEK_SET);
      is_whole = TIFFGetReadProc(file)(TIFFClientdata(file), piece.data(), size) == size;
    } else if (TIFFIsTiled(file) != 0) {
      is_whole = TIFFReadEncodedTile(file, TIFFComputeTile(file, x, y, 0, page.plane), piece.data(),
                                     size) >= 0;
    } else {
      is_whole = TIFFReadEncodedStrip(file, TIFFComputeStrip(file, y, page.plane), piece.data(),
                                      size) >= 0;
    }
    if (!is_whole) throw damaged(label);
  }

  Source source_;
  std::size_t page_axes_;
  TiffFile file_;
  std::vector<Page> pages_;
  TiffDescription description_;
};

/// Those that are neither thumbnails nor masks. A thumbnail may have its image below it.
std::vector<toff_t> image_directories(TIFF* file, const std::string& label) {
  const auto is_image = [&] {
    return (tag<std::uint32_t>(file, TIFFTAG_SUBFILETYPE) &
            (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0;
  };
  std::vector<toff_t> candidates;
  do {
    had_fault() = false;
    std::uint16_t count = 0;
    const toff_t* below = nullptr;
    candidates.push_back(TIFFCurrentDirOffset(file));
    if (!is_image() && TIFFGetField(file, TIFFTAG_SUBIFD, &count, &below) == 1)
      candidates.insert(candidates.end(), below, below + count);
  } while (TIFFReadDirectory(file) == 1);
  if (had_fault()) throw damaged(label);
  std::erase_if(candidates, [&](toff_t directory) {
    if (TIFFSetSubDirectory(file, directory) == 0) throw damaged(label);
    return !is_image();
  });
  if (candidates.empty())
    throw input_error("{}: it has only thumbnails or masks (NewSubfileType); save the image itself",
                      label);
  return candidates;
}

/// ImageJ, beyond 4 GB, and tifffile on request write one directory for a whole stack.
void add_stated_pages(TIFF* file, const PageLayout& layout, double values, const Source& source,
                      std::vector<Page>& pages) {
  const double count = values / claimed_count({layout.rows, layout.columns, layout.samples});
  if (!(count > static_cast<double>(pages.size()))) return;
  const std::uint64_t first = TIFFGetStrileOffset(file, 0);
  const double bytes = claimed_count({layout.rows, layout.bytes_in(layout.columns)});
  if (pages.size() != layout.planes || TIFFIsTiled(file) != 0 ||
      tag<std::uint16_t>(file, TIFFTAG_COMPRESSION) != COMPRESSION_NONE ||
      static_cast<double>(first) + count * bytes >
          static_cast<double>(std::filesystem::file_size(source.path))) {
    throw input_error(
        "{}: its description states {:.0f} pages, which the file does not hold; copy or save it "
        "again",
        source.label(), count);
  }
  while (static_cast<double>(pages.size()) < count)
    pages.push_back(
        {pages[0].directory, 0, first + pages.size() * static_cast<std::uint64_t>(bytes)});
}

}  // namespace

std::unique_ptr<ArraySource> open_tiff(const Source& source) {
  const std::string label = source.label();
  TIFFSetWarningHandler(nullptr);
  TIFFSetErrorHandler([](const char* /*module*/, const char* /*format*/, va_list /*arguments*/) {
    had_fault() = true;
  });
  // Not mapped: the pages would count as memory.
  TiffFile file(TIFFOpen(label.c_str(), "rm"), TIFFClose);
  if (!file) throw damaged(label);
  const std::vector<toff_t> directories = image_directories(file.get(), label);
  TIFFSetSubDirectory(file.get(), directories[0]);
  const TiffDescription description(file.get());
  const PageLayout layout(file.get(), description, source);
  std::vector<Page> pages;
  for (const toff_t directory : directories) {
    TIFFSetSubDirectory(file.get(), directory);
    const PageLayout own(file.get(), description, source);
    if (own.rows != layout.rows || own.columns != layout.columns ||
        own.channels() != layout.channels() || own.orientation != layout.orientation) {
      throw input_error(
          "{}: page {} differs from the first in size, colours or orientation; remove it", label,
          pages.size() + 1);
    }
    std::vector<Page> own_pages;
    own_pages.reserve(own.planes);
    for (std::size_t plane = 0; plane < own.planes; ++plane)
      own_pages.push_back({directory, static_cast<std::uint16_t>(plane)});
    if (const auto values =
            description.is_imagej ? std::nullopt : TiffDescription(file.get()).stated_values)
      add_stated_pages(file.get(), own, *values, source, own_pages);
    pages.insert(pages.end(), own_pages.begin(), own_pages.end());
  }
  if (description.is_imagej)
    add_stated_pages(file.get(), layout, description.stated_values.value_or(0), source, pages);

  Shape shape = description.page_axes(pages.size(), label);
  const std::size_t page_axes = shape.size();
  shape.insert(shape.end(), {layout.rows, layout.columns});
  if (layout.channels() > 1) shape.push_back(layout.channels());
  return upright(std::make_unique<TiffArray>(source, shape, page_axes, std::move(file),
                                             std::move(pages), description),
                 page_axes, layout.orientation);
}

}  // namespace psgd
