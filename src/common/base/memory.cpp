#include "base/memory.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <unistd.h>

#include <fstream>
#include <string>

namespace psgd {

void advise_huge_pages(void* block, std::size_t bytes) {
  if (bytes < (32U << 20U)) return;
  // All of its mapping, or the kernel could no longer move it in one piece.
  const std::size_t lead =
      reinterpret_cast<std::uintptr_t>(block) % static_cast<std::size_t>(getpagesize());
  madvise(static_cast<char*>(block) - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
}

namespace {

double bytes_in_status(std::string_view field) {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == field) status >> kibibytes;
  }
  return 1024 * kibibytes;
}

}  // namespace

// Not getrusage: its figure includes the peak of the process that started this one.
double peak_memory_bytes() { return bytes_in_status("VmHWM:"); }

double present_memory_bytes() {
  malloc_trim(0);
  return bytes_in_status("VmRSS:");
}

}  // namespace psgd
