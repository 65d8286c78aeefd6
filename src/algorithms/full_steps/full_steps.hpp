#pragma once

#include "algorithm/method.hpp"

// Steps along the gradient of all equations as one.
namespace psgd {

/// The projective Landweber method.
Method plw_method();
/// Gradient descent with the step 1 / C².
Method landweber_method();

}  // namespace psgd
