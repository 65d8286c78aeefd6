#include "arrays/rearranged.hpp"

namespace psgd {
namespace {

Shape shape_with(const Shape& shape, const std::vector<AxisFrom>& axes) {
  Shape result;
  for (const AxisFrom& from : axes) result.push_back(shape[from.axis]);
  return result;
}

class Rearranged final : public ArraySource {
 public:
  Rearranged(std::unique_ptr<ArraySource> array, std::vector<AxisFrom> axes)
      : ArraySource(array->label, shape_with(array->shape, axes)),
        array_(std::move(array)),
        axes_(std::move(axes)) {}

  void fill_box(const Box& box, MutableView out) override {
    Box inner(box.size());
    for (std::size_t k = 0; k < box.size(); ++k) {
      inner[axes_[k].axis] =
          axes_[k].is_flipped ? Range{shape[k] - box[k].end, shape[k] - box[k].begin} : box[k];
    }
    const Vector stored = array_->read(inner, out.precision);
    std::vector<std::ptrdiff_t> strides(box.size(), 1);
    std::ptrdiff_t first = 0;
    for (std::size_t k = 0; k < box.size(); ++k) {
      for (std::size_t later = axes_[k].axis + 1; later < box.size(); ++later)
        strides[k] *= std::ssize(inner[later]);
      if (!axes_[k].is_flipped) continue;
      first += (std::ssize(box[k]) - 1) * strides[k];
      strides[k] = -strides[k];
    }
    out.visit([&]<class Real>(std::span<Real> values) {
      Real* to = values.data();
      gather(box, strides, stored.as<Real>().data() + first, to);
    });
  }

  [[nodiscard]] std::optional<std::string> attribute(const std::string& name) const override {
    return array_->attribute(name);
  }

 private:
  template <class Real>
  static void gather(std::span<const Range> box, std::span<const std::ptrdiff_t> strides,
                     const Real* from, Real*& to) {
    for (std::ptrdiff_t k = 0; k < std::ssize(box[0]); ++k) {
      if (box.size() == 1) {
        *to++ = from[k * strides[0]];
      } else {
        gather(box.subspan(1), strides.subspan(1), from + k * strides[0], to);
      }
    }
  }

  std::unique_ptr<ArraySource> array_;
  std::vector<AxisFrom> axes_;
};

Shape with_first(Shape shape, std::size_t size) {
  shape[0] = size;
  return shape;
}

class Picked final : public ArraySource {
 public:
  Picked(std::shared_ptr<ArraySource> array, std::vector<std::size_t> indices)
      : ArraySource(array->label, with_first(array->shape, indices.size())),
        array_(std::move(array)),
        indices_(std::move(indices)) {}

  void fill_box(const Box& box, MutableView out) override {
    const std::size_t size = out.size / box[0].size();
    Box run = box;
    for (std::size_t first = box[0].begin, end = first; first < box[0].end; first = end) {
      while (end < box[0].end && indices_[end] - indices_[first] == end - first) ++end;
      run[0] = {indices_[first], indices_[end - 1] + 1};
      array_->fill_box(run, out[{(first - box[0].begin) * size, (end - box[0].begin) * size}]);
    }
  }

  [[nodiscard]] std::optional<std::string> attribute(const std::string& name) const override {
    return array_->attribute(name);
  }

 private:
  std::shared_ptr<ArraySource> array_;
  std::vector<std::size_t> indices_;
};

}  // namespace

std::unique_ptr<ArraySource> picked(std::shared_ptr<ArraySource> array,
                                    std::vector<std::size_t> indices) {
  return std::make_unique<Picked>(std::move(array), std::move(indices));
}

std::unique_ptr<ArraySource> rearranged(std::unique_ptr<ArraySource> array,
                                        std::vector<AxisFrom> axes) {
  for (std::size_t k = 0; k < axes.size(); ++k) {
    if (axes[k].axis != k || axes[k].is_flipped)
      return std::make_unique<Rearranged>(std::move(array), std::move(axes));
  }
  return array;
}

std::unique_ptr<ArraySource> upright(std::unique_ptr<ArraySource> image, std::size_t row_axis,
                                     std::size_t orientation) {
  std::vector<AxisFrom> axes(image->shape.size());
  for (std::size_t k = 0; k < axes.size(); ++k) axes[k].axis = k;
  if (orientation > 4) std::swap(axes[row_axis], axes[row_axis + 1]);
  // The corner at which the stored image begins goes round clockwise from the top left.
  const std::size_t corner = (orientation + 3) % 4;
  axes[row_axis].is_flipped = corner >= 2;
  axes[row_axis + 1].is_flipped = corner == 1 || corner == 2;
  return rearranged(std::move(image), std::move(axes));
}

}  // namespace psgd
