#pragma once

#include "algorithm/method.hpp"

namespace psgd {

/// Joins the job's `[stop]`, what the kind advises and what the algorithm needs.
StopRules read_stop_rules(Choices& choices, const Problem& problem, const Pace& pace,
                          Collective& collective);

}  // namespace psgd
