#pragma once

#include "algorithm/method.hpp"
#include "prior/prior.hpp"

namespace psgd {

/// Total variation, and the method that fits an image under it. Neither goes without the other.
Prior tv_prior();
Method primal_dual_method();

}  // namespace psgd
