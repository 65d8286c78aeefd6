#pragma once

#include "base/stopwatch.hpp"
#include "protocol/runtime.hpp"
#include "report/run_record.hpp"
#include "run/checkpoint.hpp"
#include "solve/catalog.hpp"
#include "solve/slab_store.hpp"

namespace psgd {

/// A run under way, as an observer sees it.
class Run {
 public:
  virtual ~Run() = default;
  [[nodiscard]] virtual const RunState& state() const = 0;
  [[nodiscard]] virtual const Settings& settings() const = 0;
  /// The steps that are likely to be left.
  [[nodiscard]] virtual std::optional<double> forecast() const = 0;
  /// What has stopped it from outside, if anything has.
  [[nodiscard]] virtual std::optional<StopReason> interruption() const { return std::nullopt; }
  /// The summary so far.
  [[nodiscard]] virtual Summary progress() const = 0;
  /// A copy from which `solve` can go on.
  [[nodiscard]] virtual Checkpoint checkpoint() const = 0;
};

/// What surrounds a run: output, checkpoints, requests to stop. It is called in the server's
/// process only, on the thread that called `solve`. An exception ends the run on all ranks.
class Observer {
 public:
  virtual ~Observer() = default;

  /// A line for the user: what was loaded, found or chosen.
  virtual void note(const std::string& /*line*/) {}
  /// Before the first step, and again after each loss of workers and before a stack's slabs. A
  /// state that has a `stop_reason` already will take none.
  virtual void started(const Run& /*run*/) {}
  /// Called often, at moments from which the run could resume. A reason interrupts it.
  virtual std::optional<StopReason> tick(const Run& /*run*/) { return std::nullopt; }
  /// Asked while workers are silent or lost, when there may be no `tick` for long.
  virtual std::optional<StopReason> interruption() { return std::nullopt; }
  /// Names a worker that is lost.
  virtual void lost(const std::string& line) { note(line); }
  /// The `Run` is gone after a loss, and the survivors are to go on from this.
  virtual void regrouping(const Checkpoint& /*checkpoint*/) {}
  virtual void merged(const MergedUpdate& /*update*/, const Run& /*run*/) {}
  /// Where the finished slabs of a stack are to wait; null for memory.
  virtual SlabStore* slab_store() { return nullptr; }
  /// After the last step, and before the result is evaluated.
  virtual void stopped(const Run& /*run*/) {}
  /// `solve` throws the error next.
  virtual void failed(const Run& /*run*/, const Error& /*error*/) {}
};

/// How to solve a job; every member may be left out.
struct Context {
  /// By default the job's `[parallel]` chooses one within this process.
  Runtime* runtime = nullptr;
  Observer* observer = nullptr;
  /// Needed in the server's process only.
  std::optional<Checkpoint> resume;
  std::string resume_place = "the checkpoint";  ///< for messages
  /// The job must have been read against its schema.
  const Catalog* catalog = &Catalog::standard();
  /// The job's, if the caller has it; finding it reads every input.
  std::optional<Identity> identity;
  /// The time to load counts from its start.
  Stopwatch clock;
};

/// All that a run gives. In a process that holds only a worker it is empty. If the workers were
/// lost before they could evaluate x, it has only a summary, in which `has_result` is false.
struct Result : RunRecord {  // NOLINT(bugprone-exception-escape): as for its base
  StopReason reason = StopReason::epochs;
  Verdict verdict = Verdict::unfinished;
};

Timeout timeout_of(const Job& job);

/// Loads the job's problem and solves it. It writes no file, prints nothing and leaves signals
/// alone; any failure is thrown as an Error. Under MPI every rank calls it with the same job.
Result solve(const Job& job, Context context = {});

}  // namespace psgd
