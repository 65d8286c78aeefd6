#include <cstdio>
#include <fstream>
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

/// A copy of a pipe: a table's head is read several times. The file has no name in any folder, so
/// nothing is left however the program ends.
class Spool {
 public:
  explicit Spool(const std::string& input)
      : copy_(std::tmpfile(), std::fclose), name_(input == "-" ? "standard input" : input) {
    if (!copy_) throw solver_error("there is no room for a copy of {}; give a file instead", name_);
    file = fmt::format("/dev/fd/{}", fileno(copy_.get()));
    std::ifstream pipe;
    if (input != "-") pipe.open(input, std::ios::binary);
    std::istream& from = input == "-" ? std::cin : pipe;
    std::ofstream to(file, std::ios::binary);
    if (from.peek() != EOF && !(to << from.rdbuf()).flush())
      throw solver_error("there is no room for a copy of {}; give a file instead", name_);
  }

  std::string file;

  /// With the input's name in place of the copy's.
  [[nodiscard]] std::string named(std::string text) const {
    const std::size_t at = text.find(file);
    return at == std::string::npos ? text : text.replace(at, file.size(), name_);
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> copy_;
  std::string name_;
};

}  // namespace

void predict_command(const std::string& folder, const std::string& input,
                     const std::vector<std::string>& assignments, bool with_probabilities) {
  const std::filesystem::path file = RunFolder(folder).result();
  if (!std::filesystem::exists(file))
    throw input_error(
        "{}: no such file; name the output folder of a run that has finished or stopped",
        file.string());
  const StoredResult result = read_result(file);
  const Catalog& catalog = Catalog::standard();
  const Job job = Job::parse(catalog.schema(), result.job, file);
  std::optional<Spool> spool;
  if (std::error_code ignored; input == "-" || std::filesystem::is_fifo(input, ignored))
    spool.emplace(input);
  Source source = spool ? Source{spool->file} : Source::parse(input, {});
  source.reading = reading_for_input(result.job, file, assignments);
  const auto& predict = catalog.kind(job.kind()).predict;
  if (!predict)
    throw input_error("{}: this run solved a {} problem, whose result is no model that predicts",
                      folder, job.kind());
  const auto print = [](const std::vector<std::string>& cells) {
    for (const std::string& cell : cells)
      std::cout << csv_cell(valid_utf8(cell), cells.size() == 1)
                << (&cell == &cells.back() ? '\n' : ',');
  };
  std::size_t columns = 0;
  const auto print_heading = [&](const std::vector<std::string>& names) {
    columns = names.size();
    print(names);
  };
  const auto print_line = [&](const Prediction::Line& line) {
    std::vector<std::string> cells;
    if (line.label != nullptr) cells.push_back(*line.label);
    for (const double number : line.numbers) cells.push_back(fmt::format("{:.12g}", number));
    cells.resize(columns);
    print(cells);
  };
  std::vector<std::string> notes;
  try {
    notes =
        predict(job, result.attachments, {source, with_probabilities, print_heading, print_line});
  } catch (const Error& failure) {
    if (!spool) throw;
    throw Error(failure.code, spool->named(failure.what()));
  }
  if (!std::cout.flush())
    throw solver_error("the predictions could not all be written; free some space");
  for (const std::string& note : notes)
    std::cerr << valid_utf8(spool ? spool->named(note) : note) << '\n';
}

}  // namespace psgd
