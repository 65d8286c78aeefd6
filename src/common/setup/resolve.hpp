#pragma once

#include <optional>

#include "method/settings.hpp"
#include "options/job.hpp"
#include "problem/problem.hpp"

namespace psgd {

/// Joins what the job says, what the method needs and what the kind advises.
void resolve_settings(Job& job, Problem& problem, std::optional<double> delta,
                      Collective& collective, Settings& settings);

}  // namespace psgd
