#pragma once

#include <map>
#include <string>
#include <vector>

#include "options/job.hpp"

namespace psgd {

/// What makes two launches the same run: each key that the user wrote, with a file's content in
/// place of its path, so that folders may move.
using Identity = std::map<std::string, std::string>;

/// Begins an entry that stands for content.
constexpr std::string_view content_mark = "xxh3:";

Values parse_stored_job(std::string_view toml);

/// Whether a key may differ between two launches of one run.
bool may_change(std::string_view key);

/// A phrase for each change that forbids resuming. `stored_job` is the stored run's resolved job.
std::vector<std::string> differences(const Identity& stored, const std::string& stored_job,
                                     const Identity& current, const Job& job);

bool same_budget(const Identity& a, const Identity& b);

}  // namespace psgd
