#pragma once

#include "master/server.hpp"
#include "solve/setup.hpp"

namespace psgd {

/// The algorithm's own verdict if it has one, and else what follows from the rule that ended the
/// run and from the residual at the returned x.
Ending judge(const Setup& setup, StopReason reason, const Outcome& outcome);

}  // namespace psgd
