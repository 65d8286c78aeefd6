#include "report/report.hpp"

#include "commands.hpp"
#include "report/progress.hpp"
#include "solve/catalog.hpp"
#include "storage/atomic_file.hpp"

namespace psgd {

void report_command(const std::vector<std::string>& folders, const std::string& output) {
  std::vector<RunRecord> runs;
  runs.reserve(folders.size());
  for (const std::string& name : folders) {
    RunFolder folder(name);
    runs.push_back(read_record(folder));
  }
  const std::filesystem::path file = !output.empty()       ? output
                                     : folders.size() == 1 ? RunFolder(folders[0]).report().string()
                                                           : "comparison.html";
  if (std::filesystem::exists(file)) {
    if (read_text_file(file).find(" - psgd_mpi</title>") == std::string::npos) {
      throw input_error("{}: this file exists and is no report; name another with -o",
                        file.string());
    }
  } else if (!std::filesystem::is_directory(std::filesystem::absolute(file).parent_path())) {
    throw input_error("{}: its folder does not exist; make it, or name another file with -o",
                      file.string());
  }
  replace_text_file(file, report_html(runs, Catalog::standard().figures()));
  say(fmt::format("Wrote {}", file.string()));
}

}  // namespace psgd
