#include "report/progress.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <utility>

#include "base/converter.hpp"
#include "base/text.hpp"

namespace psgd {
namespace {

double interval_after(double seconds, double shortest) {
  return std::clamp(seconds / 8, shortest, 120.0);
}

}  // namespace

void say(const std::string& line) {
  static_cast<void>(
      std::fputs(valid_utf8(line.ends_with('\n') ? line : line + "\n").c_str(), stdout));
  static_cast<void>(std::fflush(stdout));
}

LoadingNotice::LoadingNotice(Say tell)
    : ticker_([this, tell = std::move(tell), is_first = true](double /*waited*/) mutable {
        if (!std::exchange(is_first, false))
          tell(fmt::format("still loading after {}", format_duration(clock_.seconds())));
        return interval_after(clock_.seconds(), 2);
      }) {}

bool ProgressLine::is_due() const {
  const double now = clock_.seconds();
  return now - last_time_ >= interval_after(now, last_time_ == 0 ? 0.25 : 1);
}

void ProgressLine::update(const RunState& state, std::optional<double> steps_left) {
  const double now = clock_.seconds();
  if (!is_due() || state.history.empty() || state.done.steps == last_step_) return;
  const double speed = static_cast<double>(state.done.steps - last_step_) / (now - last_time_);
  last_time_ = now;
  last_step_ = state.done.steps;
  const StopRules& stop = settings_.stop;
  std::string line =
      fmt::format("epoch {:<8.2f} residual {:<10.4g}", settings_.epochs_in(state.done.steps),
                  state.history.at("residual").back());
  if (stop.discrepancy) line += fmt::format(" goal {:<9.4g}", *stop.discrepancy);
  for (const std::string& name : columns_) {
    if (state.history.contains(name))
      line += fmt::format(" {} {:<7.4g}", name, state.history.at(name).back());
  }
  line += fmt::format(" {:>9.0f} steps/s", speed);
  if (speed > 0 && steps_left)
    line += fmt::format("  about {} left", format_duration(*steps_left / speed));
  tell_(line);
}

}  // namespace psgd
