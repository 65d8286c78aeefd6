#pragma once

#include <span>
#include <string>

#include "report/run_record.hpp"

namespace psgd {

/// One HTML page with no script and no link. The curves of several runs are overlaid.
std::string report_html(std::span<const RunRecord> runs, const FigureTable& table);

}  // namespace psgd
