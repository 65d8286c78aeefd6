#include "options/identity.hpp"

#include <xxhash.h>

#include <fstream>
#include <set>

namespace psgd {
namespace {

constexpr std::string_view content_mark = "xxh3:";

XXH64_hash_t hash_of(const MemoryArray& array) {
  XXH64_hash_t hash = 0;
  for (const auto bytes :
       {std::as_bytes(std::span(array.shape)), std::as_bytes(array.row_starts),
        std::as_bytes(array.columns), std::span(array.values.bytes, array.values.byte_count())})
    hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash);
  return hash;
}

std::string fingerprint(const Source& source) {
  if (source.array) return fmt::format("{}{:016x}:", content_mark, hash_of(*source.array));
  XXH64_hash_t hash = 0;
  std::vector<char> buffer(1U << 18U);
  for (const auto& file : source.files()) {
    std::ifstream stream(file, std::ios::binary);
    if (!stream) throw input_error("{}: cannot be read; check its permissions", file.string());
    while (stream.read(buffer.data(), std::ssize(buffer)).gcount() > 0) {
      hash = XXH3_64bits_withSeed(buffer.data(), stream.gcount(), hash);
    }
  }
  return fmt::format("{}{:016x}:{}", content_mark, hash, source.member);
}

/// The keys of an open table are not declared, so any text that names a file counts as an input.
std::string identify_undeclared(Value value) {
  bool has_file = false;
  for (Scalar& item : value.items) {
    const auto* text = std::get_if<std::string>(&item);
    if (text == nullptr) continue;
    const Source source = Source::parse(*text, value.base);
    if (std::error_code ignored; !std::filesystem::is_regular_file(source.path, ignored)) continue;
    item = fingerprint(source);
    has_file = true;
  }
  return (has_file ? std::string(content_mark) : "") + to_toml(value);
}

/// What the user wrote, or else the default; empty if there is neither.
std::string effective(const std::string& key, const Identity& identity, const Values& resolved) {
  if (identity.contains(key)) return identity.at(key);
  return resolved.contains(key) ? to_toml(resolved.at(key)) : "";
}

}  // namespace

bool may_change(std::string_view key) {
  return key.starts_with("parallel.") || key.starts_with("output.") || key == "stop.epochs" ||
         key == "stop.steps" || key == "stop.wall_time";
}

Identity identify(const Job& job) {
  Identity identity;
  for (const auto& [key, value] : job.values()) {
    if (value.place.empty()) continue;
    const Option* option = job.declaration(key);
    if (option->is_open_table()) {
      identity[key] = identify_undeclared(value);
    } else if ((option->forms & form::file) != 0 && job.source(key)) {
      identity[key] = fingerprint(*job.source(key));
    } else {
      identity[key] = to_toml(value);
    }
  }
  return identity;
}

std::vector<std::string> differences(const Identity& stored, const std::string& stored_job,
                                     const Identity& current, const Job& job) {
  const Values resolved = parse_toml(stored_job, "the stored job", {});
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
