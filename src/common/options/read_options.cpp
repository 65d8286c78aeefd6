#include "options/read_options.hpp"

#include "options/job.hpp"

namespace psgd {
namespace {

constexpr std::string_view delimiters = ",;\t| ";

std::vector<std::string> delimiter_names() { return {"comma", "semicolon", "tab", "bar", "space"}; }

}  // namespace

std::string delimiter_name(char delimiter) {
  return delimiter_names().at(delimiters.find(delimiter));
}

std::vector<Option> reading_keys() {
  using namespace form;
  using namespace limits;
  // clang-format off
  return {
    {"problem.encoding", text, {}, any, "(UTF-8)", "Of the job's text files, such as `\"windows-1252\"` or `\"utf-16\"`."},
    {"problem.skip_lines", integer, {}, from_zero, "(0)", "Lines to pass over at the top of each text file."},
    {"problem.header", flag, {}, any, "(read off the file)", "Whether the first row of each text file names the columns."},
    {"problem.comments", flag, {}, any, "(read off the file)", "Whether a line that begins with `#` is a comment."},
    {"problem.delimiter", 0, delimiter_names(), any, "(read off the file)", "Between the cells of text files."},
    {"problem.decimal", 0, {"point", "comma"}, any, "(read off the file)", "Their decimal mark; the other one may then group thousands."},
    {"problem.pixels", 0, {"shown", "stored"}, any, "(shown for a palette; asked for min-is-white, except in deblur)", "Which numbers to take from an image that has a palette or is min-is-white."},
  };
  // clang-format on
}

ReadOptions::ReadOptions(const Job& job)
    : encoding(job.text("problem.encoding").value_or("")),
      skip_lines(job.count("problem.skip_lines").value_or(0)),
      header(job.flag("problem.header")),
      comments(job.flag("problem.comments")) {
  for (const char mark : delimiters) {
    if (job.text("problem.delimiter") == delimiter_name(mark)) delimiter = mark;
  }
  if (const auto name = job.text("problem.decimal")) decimal = name == "comma" ? ',' : '.';
  if (const auto name = job.text("problem.pixels")) as_shown = name == "shown";
}

}  // namespace psgd
