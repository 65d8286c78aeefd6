#include "launch/status_file.hpp"

#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>

#include "base/error.hpp"
#include "base/process.hpp"

namespace psgd {
namespace {

bool is_of_live_launch(const std::filesystem::path& path) {
  std::string server;
  std::string pid;
  std::ifstream(path) >> server >> pid;
  std::error_code gone;
  // Its process is this program, and is not this process.
  const std::string number = pid.substr(pid.find('=') + 1);
  return server == "server=" + Process::self().host &&
         number != std::to_string(Process::self().pid) &&
         std::filesystem::equivalent("/proc/" + number + "/exe", "/proc/self/exe", gone);
}

}  // namespace

StatusFile::StatusFile(const std::filesystem::path& path) {
  if (path.empty()) return;
  const auto refusal = [&](std::string_view cause) {
    return input_error("{}: {}; name another --status-file", path.string(), cause);
  };
  std::FILE* const file = std::fopen(path.c_str(), "a+e");
  if (file == nullptr) throw refusal(fmt::format("cannot be written ({})", std::strerror(errno)));
  file_.reset(file, std::fclose);
  std::array<char, 7> start{};
  const ssize_t length = pread(fileno(file), start.data(), start.size(), 0);
  if (length > 0 && std::string_view(start.data(), start.size()) != "server=")
    throw refusal("this is no status file, and would be overwritten");
  // Not a lock: NFS would keep that of a lost node, and refuse the launch that follows it.
  if (length > 0 && is_of_live_launch(path)) throw refusal("a launch that is running writes to it");
  static_cast<void>(ftruncate(fileno(file), 0) == 0);  // a terminal or a pipe needs no clearing
  const Process& own = Process::self();
  append(fmt::format("server={}\npid={}\n", own.host, own.pid));
}

void StatusFile::append(const std::string& line) const {
  if (file_ && std::fputs(line.c_str(), file_.get()) >= 0)
    static_cast<void>(std::fflush(file_.get()));
}

}  // namespace psgd
