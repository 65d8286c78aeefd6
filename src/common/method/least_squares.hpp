#pragma once

#include "method/iterate.hpp"

namespace psgd {

/// Steers a run that has no noise level. While the residual keeps falling the equations may be
/// consistent, and plain projections are fastest. Once it does not, the iterates circle the
/// least-squares solution: the run then averages them and shortens its steps until the average
/// rests. Call it after each evaluation; it returns true at rest.
bool review_least_squares(RunState& state, Iterate& iterate, const Settings& settings,
                          View snapshot, double residual);

/// The rule for the next batch of such a run.
StepRule cooled(const Settings& settings, double cooling, double typical_step);

}  // namespace psgd
