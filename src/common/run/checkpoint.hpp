#pragma once

#include <string>

#include "options/identity.hpp"
#include "run/run_state.hpp"
#include "run/state_archive.hpp"

namespace psgd {

/// All that a run needs to go on.
struct Checkpoint {
  RunState state;
  std::string algorithm;
  StateGroup algorithm_state;
  std::size_t workers = 0;
  std::string job;  ///< resolved, as TOML
  Identity identity;
};

}  // namespace psgd
