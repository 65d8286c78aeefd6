#pragma once

#include <string>
#include <vector>

#include "report/run_record.hpp"

// The parts of a report. Each is HTML, and empty where a run has nothing to show.
namespace psgd {

std::string history_figures(const std::vector<RunRecord>& runs);
std::string solution_figures(const RunRecord& run);
std::string prediction_figures(const RunRecord& run);
std::string worker_figures(const RunRecord& run);

}  // namespace psgd
