#pragma once

#include "kind/kind.hpp"

namespace psgd {

/// A dense network. Each training row is an equation, and the weights are the unknowns.
Kind network_kind();

}  // namespace psgd
