#pragma once

#include <span>
#include <string>

#include "report/run_record.hpp"

// The parts of a report. Each is HTML, and empty where a run has nothing to show.
namespace psgd {

std::string history_figures(std::span<const RunRecord> runs, const FigureTable& table);
std::string solution_figures(const RunRecord& run, const KindFigures& own);

/// The residuals and the standard errors of a least-squares fit.
std::string fit_figures(const RunRecord& run);

/// The trials of a search for the prior's weight, and a stack's weights.
std::string search_figures(const RunRecord& run);
std::string worker_figures(const RunRecord& run);

}  // namespace psgd
