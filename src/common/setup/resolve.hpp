#pragma once

#include <optional>

#include "job/job.hpp"
#include "method/settings.hpp"
#include "problem/problem.hpp"

namespace psgd {

/// Joins what the job says, what the method needs and what the kind advises.
void resolve_settings(Job& job, Problem& problem, std::optional<double> delta, Team& team,
                      Settings& settings);

}  // namespace psgd
