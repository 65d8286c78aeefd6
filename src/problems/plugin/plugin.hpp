#pragma once

#include <memory>

#include "options/job.hpp"
#include "problem/problem.hpp"

namespace psgd {

/// A user's equations, from a shared library.
std::unique_ptr<Problem> load_plugin(Job& job, Collective& collective);

}  // namespace psgd
