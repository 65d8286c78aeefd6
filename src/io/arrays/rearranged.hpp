#pragma once

#include "arrays/array_source.hpp"

namespace psgd {

/// An axis of another array, perhaps run through backwards.
struct AxisFrom {
  std::size_t axis = 0;
  bool is_flipped = false;
};

/// The same values, with `axes` in place of the array's own.
std::unique_ptr<ArraySource> rearranged(std::unique_ptr<ArraySource> array,
                                        std::vector<AxisFrom> axes);

/// Only these indices of the first axis, which must rise.
std::unique_ptr<ArraySource> picked(std::shared_ptr<ArraySource> array,
                                    std::vector<std::size_t> indices);

/// An image as it is shown, by the orientation of TIFF and Exif, from 1 to 8. `row_axis` is the
/// axis of its rows.
std::unique_ptr<ArraySource> upright(std::unique_ptr<ArraySource> image, std::size_t row_axis,
                                     std::size_t orientation);

}  // namespace psgd
