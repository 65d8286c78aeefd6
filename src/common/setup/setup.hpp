#pragma once

#include <memory>
#include <optional>

#include "method/settings.hpp"
#include "options/job.hpp"
#include "problem/problem.hpp"

namespace psgd {

/// One rank's part of a job, ready to run.
struct Setup {
  std::unique_ptr<Problem> problem;
  Settings settings;
  Vector truth;                 ///< only on the member that leads
  std::optional<double> delta;  ///< the norm of all the noise
};

/// Loads this member's shard and settles every default, which `job` then holds.
Setup set_up(Job& job, Collective& collective);

/// The first half of that: the equations with their data and noise, before any prior.
Setup load_equations(Job& job, Collective& collective);

/// Runs `action` outside a worker, and words a value that is not finite for the user.
void naming_the_equation(const Setup& setup, const std::function<void()>& action);

}  // namespace psgd
