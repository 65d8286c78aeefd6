#pragma once

#include <string>

#include "base/stopwatch.hpp"
#include "base/ticker.hpp"
#include "run/settings.hpp"

// Progress is plain lines at growing intervals. A rank cannot tell a terminal from a batch log, and
// lines read well in both.
namespace psgd {

/// Writes to standard output at once. A closed pipe does not end a run.
void say(const std::string& line);

using Say = std::function<void(const std::string&)>;

/// While it lives, says from time to time that loading goes on.
class LoadingNotice {
 public:
  explicit LoadingNotice(Say tell);

 private:
  Stopwatch clock_;
  Ticker ticker_;
};

class ProgressLine {
 public:
  /// `columns` of the history are shown beside the residual and the error.
  ProgressLine(const Settings& settings, std::vector<std::string> columns, std::uint64_t first_step,
               Say tell)
      : settings_(settings),
        columns_(std::move(columns)),
        tell_(std::move(tell)),
        last_step_(first_step) {
    columns_.insert(columns_.begin(), "error");
  }

  [[nodiscard]] bool is_due() const;
  /// Says a line if it is time for one, and there is news.
  void update(const RunState& state, std::optional<double> steps_left);

 private:
  const Settings& settings_;
  std::vector<std::string> columns_;
  Say tell_;
  Stopwatch clock_;
  double last_time_ = 0;
  std::uint64_t last_step_;
};

}  // namespace psgd
