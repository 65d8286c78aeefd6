#pragma once

#include "kind/kind.hpp"

namespace psgd {

/// A scan with parallel or fan beams. One view of one slice is an equation.
Kind tomography_kind();

}  // namespace psgd
