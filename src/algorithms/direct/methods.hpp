#pragma once

#include "passes/pass_solver.hpp"

// Least squares with few unknowns, from a QR factor that is merged over the shards.
namespace psgd {

/// For a matrix.
PassStyle qr_style();
/// Levenberg-Marquardt.
PassStyle lm_style();

inline Method qr_method() { return method_of(qr_style()); }
inline Method lm_method() { return method_of(lm_style()); }

}  // namespace psgd
