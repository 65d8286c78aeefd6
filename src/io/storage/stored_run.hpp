#pragma once

#include <filesystem>
#include <string>

#include "method/run_state.hpp"
#include "numerics/array.hpp"
#include "options/identity.hpp"

// Checkpoints and results. docs/outputs.md describes both formats; a change to either needs a new
// version and a migration, because every release opens the files of all earlier ones.
namespace psgd {

constexpr int format_version = 1;

struct Checkpoint {
  RunState state;
  std::string job;  ///< resolved, as TOML
  Identity identity;
};

void write_checkpoint(const std::filesystem::path& path, const RunState& state,
                      const std::string& job, const Identity& identity);

/// Reads and so verifies all of it. Throws Hdf5Error for damage, and Error for a newer format.
Checkpoint read_checkpoint(const std::filesystem::path& path);

struct StoredResult {
  Array x;
  History history;
  Attachments attachments;
  std::string job;
};

void write_result(const std::filesystem::path& path, const Shape& shape, View x,
                  const History& history, const Attachments& attachments, const std::string& job);

StoredResult read_result(const std::filesystem::path& path);

}  // namespace psgd
