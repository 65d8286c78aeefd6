#pragma once

#include <string>
#include <vector>

#include "numerics/array.hpp"
#include "storage/image_file.hpp"

namespace psgd {

/// Pages × rows × columns side by side on one grey scale, in rows of up to five. Each page gets its
/// number from `labels`, if there are any.
Bitmap contact_sheet(const Array& pages, const std::vector<double>& labels);

}  // namespace psgd
