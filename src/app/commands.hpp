#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/error.hpp"

#include "options/job.hpp"

namespace psgd {

struct JobArguments {
  std::string file;
  std::vector<std::string> assignments;

  [[nodiscard]] Job read() const;
};

struct RunArguments {
  JobArguments job;
  std::string folder;
  bool resume = false;
  bool fresh = false;
  bool quiet = false;
  bool trace = false;
  std::string status_file;
};

struct PreviewArguments {
  std::string file;
  std::optional<std::size_t> slice;
  std::string centers;
};

/// Every rank calls it, also with a `misuse` of the command line. The server's exit code stands
/// for the run.
ExitCode run_command(const RunArguments& arguments, const std::string& misuse);

void check_command(const JobArguments& arguments, std::optional<std::size_t> ranks);
void preview_command(const JobArguments& arguments, const PreviewArguments& wanted);
void status_command(const std::string& folder);
void stop_command(const std::string& folder);
void report_command(const std::vector<std::string>& folders, const std::string& output);
void predict_command(const std::string& folder, const std::string& input,
                     const std::vector<std::string>& assignments, bool with_probabilities);
void pretrain_command(const JobArguments& arguments, const std::string& output, std::size_t steps);

}  // namespace psgd
