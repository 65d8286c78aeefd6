#pragma once

#include "deblur/deblur.hpp"

namespace psgd {

/// Leaves out single pixels that stand out further than the kernel lets any light do. Returns
/// their number in this shard.
std::size_t leave_out_hot_pixels(DeblurShard& shard);

}  // namespace psgd
