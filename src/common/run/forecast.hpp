#pragma once

#include "run/settings.hpp"

namespace psgd {

/// The steps until the first of the common rules is likely to end the run. Nothing while the
/// history cannot tell: a default budget is a safety limit, and says nothing of that.
std::optional<double> steps_left(const RunState& state, const Settings& settings);

}  // namespace psgd
