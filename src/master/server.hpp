#pragma once

#include <map>
#include <optional>

#include "master/assessor.hpp"
#include "master/schedule.hpp"
#include "master/worker_pool.hpp"

namespace psgd {

struct MergedUpdate {
  std::size_t worker;
  std::uint64_t equation;  ///< the first of the batch
  std::uint64_t steps;
  double residual;  ///< the root mean square over the batch
  double step;      ///< the mean length
  std::uint64_t staleness;
  double t;
};

/// What surrounds a server: checkpoints, progress, requests to stop.
class Observer {
 public:
  virtual ~Observer() = default;
  /// Called often, at moments from which the run could resume. A reason interrupts it.
  virtual std::optional<StopReason> tick(const RunState& /*state*/) { return std::nullopt; }
  virtual void merged(const MergedUpdate& /*update*/, const RunState& /*state*/) {}
};

/// The iterate that a run returns, measured on all equations.
struct Outcome {
  Payload x;
  std::uint64_t step = 0;  ///< of that iterate
  Measurement total;
  Metrics metrics;
  std::optional<bool> goal_met;
  History history;
  std::vector<WorkerRecord> workers;
  double seconds = 0;  ///< of this launch
  double idle_seconds = 0;
};

/// Holds the iterate, and merges the workers' updates into it.
class Server {
 public:
  /// `problem` needs no equations. `state` is a new run's start or a checkpoint.
  Server(Problem& problem, const Settings& settings, View truth, RunState& state,
         Transport& transport, Observer& observer);

  StopReason run();

  /// Leaves the state as `run` did, so that a checkpoint of it goes on as an unbroken run would.
  Outcome conclude();

 private:
  /// Thrown from any wait, to leave the loops.
  struct Interruption {
    StopReason reason;
  };

  StopReason run_batches();
  StopReason run_whole();
  void begin_workers();
  void wait();
  void hand_out();
  void take(Delivery delivery);
  void merge(std::size_t worker, const Message& message);
  void take_whole_step(const Snapshot& pass);
  void begin_evaluation(Payload x, Evaluate order);
  Snapshot evaluate(Payload x, Evaluate order);
  [[nodiscard]] bool evaluation_is_due() const;
  [[nodiscard]] Evaluate routine_evaluation() const;

  Problem& problem_;
  const Settings& settings_;
  RunState& state_;
  Observer& observer_;
  WorkerPool pool_;  ///< before all that may throw, so that the workers are sent home
  Iterate iterate_;
  Schedule schedule_;
  Assessor assessor_;

  std::map<std::size_t, Message> round_;  ///< updates that wait for the rest of their round
  std::uint64_t round_steps_ = 0;
  std::vector<double> last_weights_;
  std::optional<Snapshot> last_evaluated_;  ///< without its vectors
  const std::vector<std::uint64_t> drawn_at_launch_;
  const double seconds_at_launch_;
  const Stopwatch clock_;
  bool concluding_ = false;
};

}  // namespace psgd
