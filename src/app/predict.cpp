#include <iostream>

#include "base/converter.hpp"
#include "commands.hpp"
#include "solve/catalog.hpp"
#include "storage/run_folder.hpp"
#include "text/cells.hpp"

namespace psgd {
namespace {

/// A spreadsheet runs a cell that begins like a formula, quoted or not; an apostrophe keeps it
/// text.
std::string csv_cell(std::string text, bool is_alone) {
  if (text.find_first_of("=+-@\t\r") == 0 && !parse_number(text, Decimal::point))
    text.insert(text.begin(), '\'');
  // Most readers would skip an empty line.
  if (text.find_first_of(",\"\n\r") == std::string::npos && !(is_alone && text.empty()))
    return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

/// The job's encoding and marks hold for this file too, but not the layout of its own table.
ReadOptions reading_for_input(const std::string& stored_job, const std::filesystem::path& file,
                              const std::vector<std::string>& assignments) {
  Values values = parse_toml(stored_job, file.string(), {});
  for (const char* key : {"problem.header", "problem.skip_lines", "problem.delimiter"})
    values.erase(key);
  return ReadOptions(
      Job::parse(Catalog::standard().schema(), to_toml(values), file, {assignments}));
}

}  // namespace

void predict_command(const std::string& folder, const std::string& input,
                     const std::vector<std::string>& assignments) {
  const std::filesystem::path file = RunFolder(folder).result();
  if (!std::filesystem::exists(file))
    throw input_error(
        "{}: no such file; name the output folder of a run that has finished or stopped",
        file.string());
  const StoredResult result = read_result(file);
  const Catalog& catalog = Catalog::standard();
  const Job job = Job::parse(catalog.schema(), result.job, file);
  Source source = Source::parse(input, {});
  source.reading = reading_for_input(result.job, file, assignments);
  const auto& predict = catalog.kind(job.kind()).predict;
  if (!predict)
    throw input_error("{}: this run solved a {} problem, whose result is no model that predicts",
                      folder, job.kind());
  const std::string note =
      predict(job, result.attachments, source, [](const std::vector<std::string>& cells) {
        for (const std::string& cell : cells)
          std::cout << csv_cell(valid_utf8(cell), cells.size() == 1)
                    << (&cell == &cells.back() ? '\n' : ',');
      });
  if (!std::cout.flush())
    throw solver_error("the predictions could not all be written; free some space");
  if (!note.empty()) std::cerr << valid_utf8(note) << '\n';
}

}  // namespace psgd
