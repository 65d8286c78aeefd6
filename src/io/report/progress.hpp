#pragma once

#include <string>
#include <thread>

#include "base/stopwatch.hpp"
#include "method/run_state.hpp"
#include "method/settings.hpp"

// Progress is plain lines at growing intervals. A rank cannot tell a terminal from a batch log, and
// lines read well in both.
namespace psgd {

/// Writes to standard output at once. A closed pipe does not end a run.
void say(const std::string& line);

/// While it lives, says from time to time that loading goes on.
class LoadingNotice {
 public:
  LoadingNotice();

 private:
  std::jthread thread_;
};

class ProgressLine {
 public:
  ProgressLine(const Settings& settings, std::uint64_t first_step)
      : settings_(settings), last_step_(first_step) {}

  /// Says a line if it is time for one.
  void update(const RunState& state);

 private:
  const Settings& settings_;
  Stopwatch clock_;
  double last_time_ = 0;
  std::uint64_t last_step_;
};

}  // namespace psgd
