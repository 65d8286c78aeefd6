#pragma once

#include "kind/kind.hpp"

namespace psgd {

/// A scan with parallel, fan or cone beams. One view of one detector row is an equation.
Kind tomography_kind();

}  // namespace psgd
