#pragma once

#include <Eigen/Core>

namespace psgd {

/// Minimises ‖A x − b‖ within bounds, from an x within them. `system` is [A | b], with columns of
/// like length. This is the active-set method of Stark and Parker (1995), which ends at the exact
/// solution; a QR factor of the free columns is updated as they come and go.
Eigen::VectorXd solve_within_bounds(Eigen::MatrixXd system, Eigen::VectorXd x,
                                    const Eigen::VectorXd& lower, const Eigen::VectorXd& upper);

}  // namespace psgd
