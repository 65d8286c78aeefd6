#include "commands.hpp"
#include "report/progress.hpp"
#include "report/run_record.hpp"
#include "storage/atomic_file.hpp"

namespace psgd {

void stop_command(const std::string& folder) {
  const RunFolder run(folder);
  const Summary summary = read_status(run);
  const bool is_live = summary.value("live", false);
  // Where locks do not reach other nodes, a run that looks killed may be live. A new launch
  // discards the request.
  if (is_live || !summary.contains("stop_reason")) replace_text_file(run.stop_request(), "");
  say(is_live ? "The run was asked to write a checkpoint and stop."
              : "No run is using this folder now. " + outcome_sentence(summary));
}

}  // namespace psgd
