#pragma once

#include <filesystem>
#include <string>

#include "numerics/array.hpp"
#include "run/checkpoint.hpp"

// Checkpoints and results. docs/outputs.md describes both formats; a change to either needs a new
// version and a migration, because every release opens the files of all earlier ones.
namespace psgd {

constexpr int format_version = 2;

void write_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint);

/// Whether this program wrote it; the rest of it may be damaged.
bool is_checkpoint(const std::filesystem::path& path);

/// Reads and so verifies all of it. Throws Hdf5Error for damage, and Error for a newer format.
Checkpoint read_checkpoint(const std::filesystem::path& path);

struct StoredResult {
  Array x;
  SliceReader slice;  ///< in place of the values of x, if that was asked for
  History history;
  Attachments attachments;
  std::string job;
};

/// `slice` takes the place of `x`, unless it is null.
void write_result(const std::filesystem::path& path, const Shape& shape, View x,
                  const SliceReader& slice, const History& history, const Attachments& attachments,
                  const std::string& job);

StoredResult read_result(const std::filesystem::path& path, bool by_slices = false);

}  // namespace psgd
