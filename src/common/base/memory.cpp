#include "base/memory.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <string>

#include "base/error.hpp"
#include "base/text.hpp"

namespace psgd {
namespace {

double memory_limit() {
  double limit = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(getpagesize());
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY) {
    limit = std::min(limit, static_cast<double>(space.rlim_cur));
  }
  if (double container = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> container) {
    limit = std::min(limit, container);
  }
  return limit;
}

}  // namespace

void require_memory(double bytes, std::string_view what) {
  static const double limit = memory_limit();
  if (bytes <= limit) return;
  throw input_error(
      "{} needs {} of memory on one rank, but this machine has {}; check the sizes, or use a "
      "machine with more memory",
      what, format_bytes(bytes), format_bytes(limit));
}

void advise_huge_pages(void* block, std::size_t bytes) {
  if (bytes < (32U << 20U)) return;
  // All of its mapping, or the kernel could no longer move it in one piece.
  const std::size_t lead =
      reinterpret_cast<std::uintptr_t>(block) % static_cast<std::size_t>(getpagesize());
  madvise(static_cast<char*>(block) - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
}

double peak_memory_bytes() {
  // Not getrusage: its figure includes the peak of the process that started this one.
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return 1024 * kibibytes;
}

}  // namespace psgd
