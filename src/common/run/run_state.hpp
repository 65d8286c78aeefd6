#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "numerics/vector.hpp"

namespace psgd {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Columns of equal length, a row for each evaluation.
using History = std::map<std::string, std::vector<double>>;

struct Counters {
  std::uint64_t steps = 0;
  std::uint64_t skipped = 0;
  std::uint64_t unevaluable = 0;  ///< these count as skipped too
};

/// The lowest value that a loss has reached, and when.
struct Low {
  double loss = infinity;
  std::uint64_t step = 0;
};

/// What every run has to remember, whatever its algorithm.
struct RunState {
  Vector x;
  Counters done;
  std::uint64_t updates = 0;
  std::uint64_t next_mark = 0;  ///< the step of the next evaluation
  double seconds = 0;
  History history;
  double found_noise = 0;  ///< its norm, if the algorithm has estimated it

  Vector best_x;  ///< empty unless the problem has a metric by which to select
  Low best;
  Low progress;             ///< as the stall rule last saw it
  std::string stop_reason;  ///< empty until the run is finished
};

}  // namespace psgd
