#include "base/memory_limit.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <sstream>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace psgd {
namespace {
namespace fs = std::filesystem;

thread_local WorkersInMemory workers_in_memory;

bool lists_memory(const std::string& controllers) {
  return ("," + controllers + ",").find(",memory,") != std::string::npos;
}

/// By the type of their file system, from lines such as "4:memory:/slurm/job_7" and "0::/job_7".
std::map<std::string, fs::path> own_cgroups(const fs::path& root) {
  std::map<std::string, fs::path> groups;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                          std::getline(file, controllers, ':') &&
                                          std::getline(file, path);) {
    if (controllers.empty()) groups["cgroup2"] = path;
    if (lists_memory(controllers)) groups["cgroup"] = path;
  }
  return groups;
}

void lower_along(fs::path folder, const fs::path& steps, const char* name, MemoryLimit& limit) {
  for (const fs::path& step : "." / steps) {
    folder /= step;
    if (double bytes = 0; std::ifstream(folder / name) >> bytes && bytes < limit.bytes)
      limit = {bytes, folder.lexically_normal()};
  }
}

const MemoryLimit& own_limit() {
  static const MemoryLimit limit = memory_limit_under(
      "/", static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(getpagesize()));
  return limit;
}

double address_space() {
  rlimit space{};
  getrlimit(RLIMIT_AS, &space);
  return static_cast<double>(space.rlim_cur);
}

}  // namespace

MemoryLimit memory_limit_under(const fs::path& root, double machine_bytes) {
  MemoryLimit limit{machine_bytes};
  const auto groups = own_cgroups(root);
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::string unused, top, mount, type, options;
    std::istringstream(line) >> unused >> unused >> unused >> top >> mount;
    std::istringstream(line.substr(line.find(" - ") + 1)) >> unused >> type >> unused >> options;
    if (!groups.contains(type) || (type == "cgroup" && !lists_memory(options))) continue;
    // A container may have mounted only its own part of the tree.
    const fs::path steps = groups.at(type).lexically_relative(top);
    if (steps.empty() || *steps.begin() == "..") continue;
    lower_along(root / fs::path(mount).relative_path(), steps,
                type == "cgroup" ? "memory.limit_in_bytes" : "memory.max", limit);
  }
  return limit;
}

std::string memory_pool() {
  // Not the path, which containers with different limits may have in common.
  struct stat cgroup {};
  stat(own_limit().cgroup.c_str(), &cgroup);
  return fmt::format("{} {}", boot_id(), cgroup.st_ino);
}

void set_workers_in_memory(WorkersInMemory workers) { workers_in_memory = workers; }

double memory_of_a_worker() {
  return std::min(
      own_limit().bytes / static_cast<double>(std::max<std::size_t>(1, workers_in_memory.on_node)),
      address_space() / static_cast<double>(workers_in_memory.in_process));
}

void require_memory(MemoryNeed need, std::string_view what) {
  static const double space = address_space();
  const auto for_workers = [&](std::size_t count) {
    return need.once + static_cast<double>(count) * need.each_worker;
  };
  const auto [on_node, in_process] = workers_in_memory;
  if (for_workers(in_process) > space) {
    throw input_error(
        "{} needs {} of memory on one rank, but ulimit -v allows {}; check the sizes, or raise "
        "that limit",
        what, format_bytes(for_workers(in_process)), format_bytes(space));
  }
  const MemoryLimit& limit = own_limit();
  if (for_workers(on_node) <= limit.bytes) return;
  const bool is_shared = on_node > 1 && need.each_worker > 0;
  throw input_error("{} needs {} of memory {}, but {} {}; check the sizes, or {}{}", what,
                    format_bytes(for_workers(on_node)),
                    is_shared
                        ? fmt::format("for the {} workers on {}", on_node, Process::self().host)
                        : "on one rank",
                    limit.cgroup.empty() ? "this machine has" : "this job's cgroup allows",
                    format_bytes(limit.bytes),
                    limit.cgroup.empty() ? "use a machine with more memory" : "ask for more memory",
                    is_shared ? ", or spread the ranks over more nodes" : "");
}

}  // namespace psgd
