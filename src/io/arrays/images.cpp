#include "arrays/formats.hpp"
#include "base/text.hpp"

namespace psgd {
namespace {

/// Images of one shape, a file each, stacked along a new first axis.
class ImageStack final : public ArraySource {
 public:
  ImageStack(const Source& source, Shape stack_shape, std::vector<std::filesystem::path> files)
      : ArraySource(source.label(), std::move(stack_shape)),
        files_(std::move(files)),
        reading_(source.reading) {}

  void fill_box(const Box& box, MutableView out) override {
    const Shape expected(shape.begin() + 1, shape.end());
    const std::size_t size = out.size / box[0].size();
    for (std::size_t k = 0; k < box[0].size(); ++k) {
      const auto image = open_array({.path = files_[box[0].begin + k], .reading = reading_});
      if (image->shape != expected) {
        throw input_error("{}: has the shape {}, but {} has {}; use a pattern that leaves it out",
                          image->label, format_shape(image->shape), files_[0].filename().string(),
                          format_shape(expected));
      }
      image->fill_box({box.begin() + 1, box.end()}, out[{k * size, (k + 1) * size}]);
    }
  }

 private:
  std::vector<std::filesystem::path> files_;
  ReadOptions reading_;
};

}  // namespace

std::unique_ptr<ArraySource> open_images(const Source& source) {
  std::vector<std::filesystem::path> files = source.files();
  auto first = open_array({.path = files.front(), .reading = source.reading});
  if (files.size() == 1) return first;
  Shape shape = first->shape;
  shape.insert(shape.begin(), files.size());
  return std::make_unique<ImageStack>(source, shape, std::move(files));
}

}  // namespace psgd
