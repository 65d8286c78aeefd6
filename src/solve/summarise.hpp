#pragma once

#include "master/server.hpp"
#include "solve/setup.hpp"
#include "solve/solve.hpp"

namespace psgd {

void add_facts(Summary& summary, const Facts& facts);

/// The part of the summary that is known before the first step.
Summary run_facts(const Job& job, const Setup& setup, std::size_t ranks);

/// The counters, and the last evaluation.
void add_progress(Summary& summary, const RunState& state, const Settings& settings);

Result result_of(const Setup& setup, StopReason reason, const Outcome& outcome,
                 const Summary& progress, const KindFigures& figures);

/// For a run whose workers were lost before they could evaluate x.
Summary summary_without_result(StopReason reason, const std::string& why, const Summary& progress);

}  // namespace psgd
