#pragma once

#include "report/run_record.hpp"

namespace psgd {

/// Writes the result, the pictures, the report and, last, the summary. That then counts the time
/// and the memory that the writing took. A run that has no result leaves an earlier one its
/// summary.
void write_result_files(const RunFolder& folder, RunRecord& run, const FigureTable& figures);

}  // namespace psgd
