#include "commands.hpp"
#include "report/progress.hpp"
#include "report/run_record.hpp"
#include "solve/catalog.hpp"

namespace psgd {

void status_command(const std::string& folder) {
  const Summary summary = read_status(RunFolder(folder));
  say(summary.contains("steps") || !summary.value("live", false)
          ? outcome_text(summary, Catalog::standard().figures())
          : "The run is running, and still loading its data.");
}

}  // namespace psgd
