#pragma once

#include <string>

namespace psgd {

/// Names a process so that others can find it, if they run on its machine.
struct Process {
  std::string host;
  /// Equal for processes that see each other's numbers.
  std::string pid_space;
  int pid = 0;
  /// Tells it from a later process with its number.
  std::string start_time;
  void fields(auto&& each) { each(host, pid_space, pid, start_time); }

  static const Process& self();

  /// False if it lives, or runs out of sight.
  [[nodiscard]] bool has_ended() const;
  /// Returns false if it runs out of sight.
  [[nodiscard]] bool kill() const;
};

/// Equal for the processes of one machine.
std::string boot_id();

}  // namespace psgd
