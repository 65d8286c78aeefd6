#include "options/identity.hpp"

#include <set>

namespace psgd {
namespace {

/// What the user wrote, or else the default; empty if there is neither.
std::string effective(const std::string& key, const Identity& identity, const Values& resolved) {
  if (identity.contains(key)) return identity.at(key);
  return resolved.contains(key) ? to_toml(resolved.at(key)) : "";
}

}  // namespace

Values parse_stored_job(std::string_view toml) { return parse_toml(toml, "the stored job", {}); }

bool may_change(std::string_view key) {
  return key.starts_with("parallel.") || key.starts_with("output.") || key == "stop.epochs" ||
         key == "stop.steps" || key == "stop.wall_time";
}

std::vector<std::string> differences(const Identity& stored, const std::string& stored_job,
                                     const Identity& current, const Job& job) {
  const Values resolved = parse_stored_job(stored_job);
  std::set<std::string> keys;
  for (const auto& entry : stored) keys.insert(entry.first);
  for (const auto& entry : current) keys.insert(entry.first);
  std::vector<std::string> found;
  for (const std::string& key : keys) {
    const std::string before = effective(key, stored, resolved);
    const std::string now = effective(key, current, job.values());
    if (may_change(key) || before == now) continue;
    if (before.starts_with(content_mark) && now.starts_with(content_mark)) {
      found.push_back(
          fmt::format("the content of {} = {} differs", key, to_toml(job.values().at(key))));
    } else {
      found.push_back(fmt::format("{} was {} and is now {}", key,
                                  resolved.contains(key) ? to_toml(resolved.at(key)) : "not set",
                                  now.empty() ? "not set" : to_toml(job.values().at(key))));
    }
  }
  return found;
}

bool same_budget(const Identity& a, const Identity& b) {
  const auto same = [&](const std::string& key) {
    return effective(key, a, {}) == effective(key, b, {});
  };
  return same("stop.epochs") && same("stop.steps");
}

}  // namespace psgd
