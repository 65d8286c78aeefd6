#pragma once

#include "master/server.hpp"
#include "report/summary.hpp"
#include "setup/setup.hpp"
#include "storage/run_folder.hpp"

namespace psgd {

/// The part of the summary that is known before the first step.
Summary run_facts(const Job& job, const Setup& setup, std::size_t ranks);

void add_counters(Summary& summary, const RunState& state, const Settings& settings);

/// Writes the result, the pictures, the report and, last, the summary, which it returns.
Summary write_results(const RunFolder& folder, const Job& job, Setup& setup, const RunState& state,
                      StopReason reason, const Outcome& outcome, const Summary& facts,
                      const Stopwatch& clock);

}  // namespace psgd
