#include "base/process.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace psgd {
namespace {

std::string first_line(const std::string& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

/// Field 22 of proc(5)'s stat; empty once the process has ended.
std::string start_time_of(int pid) {
  const std::string line = first_line(fmt::format("/proc/{}/stat", pid));
  std::istringstream after_name(line.substr(line.rfind(')') + 1));
  std::string field;
  if (!(after_name >> field) || field == "Z") return "";
  for (int number = 4; number <= 22; ++number) after_name >> field;
  return field;
}

bool is_in_sight(const Process& process) {
  return process.pid_space == Process::self().pid_space && !process.start_time.empty();
}

}  // namespace

std::string boot_id() { return first_line("/proc/sys/kernel/random/boot_id"); }

const Process& Process::self() {
  static const Process own = [] {
    utsname names{};
    uname(&names);
    std::error_code ignored;
    return Process{names.nodename,
                   boot_id() + std::filesystem::read_symlink("/proc/self/ns/pid", ignored).string(),
                   getpid(), start_time_of(getpid())};
  }();
  return own;
}

bool Process::has_ended() const {
  // Signal 0 is none. If the number has gone to another process, only the timeout can tell.
  return is_in_sight(*this) && ::kill(pid, 0) != 0 && errno == ESRCH;
}

bool Process::kill() const {
  if (!is_in_sight(*this)) return false;
  if (start_time_of(pid) == start_time) ::kill(pid, SIGKILL);
  return true;
}

}  // namespace psgd
