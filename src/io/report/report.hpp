#pragma once

#include <string>
#include <vector>

#include "report/run_record.hpp"

namespace psgd {

/// One HTML page with no script and no link. The curves of several runs are overlaid.
std::string report_html(const std::vector<RunRecord>& runs);

}  // namespace psgd
