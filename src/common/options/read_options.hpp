#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace psgd {

class Job;
struct Option;

/// What a job says about how its files are written. What it leaves open is read off each file.
struct ReadOptions {
  ReadOptions() = default;
  explicit ReadOptions(const Job& job);

  std::string encoding;  ///< empty for UTF-8
  std::uint64_t skip_lines = 0;
  std::optional<bool> header;
  std::optional<bool> comments;
  std::optional<char> delimiter;
  std::optional<char> decimal;
  /// Whether an image's numbers are those that it shows, or those that it stores.
  std::optional<bool> as_shown;
  /// The file is to be looked at, so min-is-white needs no word from the job.
  bool is_picture = false;
};

std::vector<Option> reading_keys();

/// As `problem.delimiter` spells it.
std::string delimiter_name(char delimiter);

}  // namespace psgd
