#include <iostream>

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

}  // namespace

void predict_command(const std::string& folder, const std::string& input) {
  const std::filesystem::path file = RunFolder(folder).result();
  if (!std::filesystem::exists(file))
    throw input_error(
        "{}: no such file; name the output folder of a run that has finished or stopped",
        file.string());
  const StoredResult result = read_result(file);
  const Catalog& catalog = Catalog::standard();
  const Job job = Job::parse(catalog.schema(), result.job, file);
  const auto& predict = catalog.kind(job.kind()).predict;
  if (!predict)
    throw input_error("{}: this run solved a {} problem, whose result is no model that predicts",
                      folder, job.kind());
  predict(
      job, result.attachments, Source::parse(input, {}), [](const std::vector<std::string>& cells) {
        for (const std::string& cell : cells)
          std::cout << csv_cell(cell, cells.size() == 1) << (&cell == &cells.back() ? '\n' : ',');
      });
  if (!std::cout.flush())
    throw solver_error("the predictions could not all be written; free some space");
}

}  // namespace psgd
