#pragma once

#include "protocol/simulated_transport.hpp"
#include "solve/solve.hpp"

namespace psgd {

inline Result solve_on(std::size_t workers, const Job& job, Context context = {}) {
  SimulatedRuntime runtime(workers);
  context.runtime = &runtime;
  return solve(job, std::move(context));
}

/// A key of the job as the run settled it.
inline Value setting(const Result& result, const std::string& key) {
  return parse_toml(result.job, "the result", {}).at(key);
}

/// Calls a function after each merge.
struct AfterMerge final : Observer {
  explicit AfterMerge(std::function<void(const MergedUpdate&, const RunState&)> own)
      : action(std::move(own)) {}
  void merged(const MergedUpdate& update, const Run& run) override { action(update, run.state()); }
  std::function<void(const MergedUpdate&, const RunState&)> action;
};

/// Interrupts after some ticks, and keeps the checkpoint of that moment.
struct Interrupter final : Observer {
  explicit Interrupter(std::size_t ticks) : ticks_left(ticks) {}
  std::optional<StopReason> tick(const Run& run) override {
    if (ticks_left-- != 0) return std::nullopt;
    saved = run.checkpoint();
    return StopReason::signal;
  }
  std::size_t ticks_left;
  std::optional<Checkpoint> saved;
};

/// Keeps the lines for the user.
struct Notes final : Observer {
  void note(const std::string& line) override { text += line + "\n"; }
  std::string text;
};

}  // namespace psgd
