#pragma once

#include <functional>
#include <optional>

#include "algorithm/method.hpp"
#include "base/stopwatch.hpp"
#include "master/monitor.hpp"
#include "master/worker_pool.hpp"

namespace psgd {

/// Of one launch.
struct WorkerRecord {
  std::uint64_t steps = 0;
  std::uint64_t updates = 0;
  std::uint64_t staleness = 0;  ///< summed over the updates
  Goodbye usage;
};

/// The iterate that a run returns, measured on all equations.
struct Outcome {
  Snapshot returned;
  Metrics metrics;
  std::uint64_t steps = 0;  ///< that the run took
  double judged_residual = 0;
  /// The last iterate was worse than the start, which is returned in its place.
  bool returns_start = false;
  std::optional<Ending> ending;  ///< the algorithm's own
  Attachments attachments;       ///< the same
  std::vector<double> lessons;   ///< the same
  History history;
  std::vector<WorkerRecord> workers;
  double seconds = 0;  ///< of this launch
  double idle_seconds = 0;
};

/// Holds the iterate, has it evaluated on schedule, and lets an algorithm do the rest.
class Server final : private Dispatcher {
 public:
  struct Hooks {
    /// Called often, at moments from which the run could resume. A reason interrupts it.
    std::function<std::optional<StopReason>()> tick;
    std::function<void(const MergedUpdate&)> merged;
    std::function<void(const std::string&)> note;
  };

  /// `state` is a new run's start or a checkpoint's, and `saved` the algorithm's part of that.
  Server(const Problem& problem, const Settings& settings, const Plan& plan, RunState& state,
         StateGroup saved, WorkerPool& pool, Hooks hooks);

  StopReason run();
  /// Leaves the workers in the pool, and the state as `run` did, so that a checkpoint of it goes on
  /// as an unbroken run would.
  Outcome conclude();

  [[nodiscard]] StateGroup algorithm_state() const;
  [[nodiscard]] std::optional<double> forecast() const { return algorithm_->forecast(); }
  void describe(Facts& facts) const { algorithm_->describe(facts); }

 private:
  void send(std::size_t worker, Task task, Payload payload) override;
  void count(const MergedUpdate& update) override;
  void note(const std::string& line) override { hooks_.note(line); }
  [[nodiscard]] const Region& footprint(std::size_t worker) const override {
    return pool_.footprint(worker);
  }
  [[nodiscard]] bool is_evaluating() const override { return pool_.is_evaluating(); }
  [[nodiscard]] double seconds() const override { return pool_.seconds(); }

  [[nodiscard]] bool has_budget() const { return state_.done.steps < settings_.stop.budget; }
  [[nodiscard]] bool can_pause() const { return !is_evaluating() && algorithm_->can_pause(); }
  [[nodiscard]] bool evaluation_is_due() const;
  [[nodiscard]] Snapshot take_snapshot() const;
  std::optional<Measurement> next_evaluation();
  std::optional<StopReason> review(Measurement total);
  std::optional<StopReason> tick();
  /// Evaluates the snapshot unless `known` covers all that a result needs.
  void complete(Snapshot& snapshot, const Measurement* known);
  /// The start, measured, if it is better than `last`.
  std::optional<Snapshot> better_start(const Snapshot& last);

  const Problem& problem_;
  const Settings& settings_;
  RunState& state_;
  WorkerPool& pool_;
  Hooks hooks_;
  Monitor monitor_;
  std::unique_ptr<Algorithm> algorithm_;

  std::vector<WorkerRecord> records_;
  Snapshot evaluating_;
  std::vector<WorkerRecord> records_at_snapshot_;
  std::optional<Snapshot> final_;  ///< an evaluation after which no step can follow

  const double seconds_at_launch_;
  Stopwatch clock_;
};

}  // namespace psgd
