#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace psgd {

struct MemoryLimit {
  double bytes = 0;
  /// Empty if the machine's own memory is the limit.
  std::filesystem::path cgroup;
};

/// The least of `machine_bytes` and the limits of this process's cgroups and their ancestors, in
/// version 1 or 2. `root` is where the file system begins.
MemoryLimit memory_limit_under(const std::filesystem::path& root, double machine_bytes);

/// Equal for the processes that share one limit.
std::string memory_pool();

struct WorkersInMemory {
  std::size_t on_node = 1;  ///< with this process's limit
  std::size_t in_process = 1;
};
/// For what this thread loads next.
void set_workers_in_memory(WorkersInMemory workers);

/// The share of each of those in the limit.
double memory_of_a_worker();

struct MemoryNeed {
  double once = 0;
  double each_worker = 0;
};

/// Refuses `what`, before it is allocated, if it cannot fit beside the other workers' shares.
void require_memory(MemoryNeed need, std::string_view what);
inline void require_memory(double bytes, std::string_view what) {
  require_memory(MemoryNeed{.once = bytes}, what);
}

}  // namespace psgd
