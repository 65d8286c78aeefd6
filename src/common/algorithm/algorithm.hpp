#pragma once

#include <optional>
#include <string>

#include "problem/problem.hpp"
#include "protocol/transport.hpp"
#include "run/forecast.hpp"
#include "run/state_archive.hpp"

// An algorithm has two halves: an `Algorithm` on the server, and a `TaskRunner` on each worker.
// They talk through tasks and replies whose bodies nothing else reads.
namespace psgd {

/// Steps that have changed x.
struct MergedUpdate {
  std::optional<std::size_t> worker;  ///< none if all took part
  Counters done;

  // For the trace.
  std::uint64_t equation = 0;  ///< the first of a batch
  double residual = 0;         ///< the root mean square over a batch
  double step = 0;             ///< the mean length
  std::uint64_t staleness = 0;
  double t = 1;
};

/// The server, as its algorithm sees it.
class Dispatcher {
 public:
  virtual ~Dispatcher() = default;

  virtual void send(std::size_t worker, Task task, Payload payload) = 0;
  /// Adds the update to the run's counters. Call it after x has changed.
  virtual void count(const MergedUpdate& update) = 0;

  /// A line for the user.
  virtual void note(const std::string& line) = 0;

  /// All of x that a worker's shard touches.
  [[nodiscard]] virtual const Region& footprint(std::size_t worker) const = 0;
  [[nodiscard]] virtual bool is_evaluating() const = 0;
  /// Of this launch, on the transport's clock.
  [[nodiscard]] virtual double seconds() const = 0;
};

struct ServerContext {
  const Problem& problem;  ///< its shard may have no equations
  const Settings& settings;
  RunState& state;  ///< an algorithm changes only `x`, `found_noise` and `updates`
  Dispatcher& dispatcher;
};

/// An estimate of the solution, and what the workers measured at it.
struct Snapshot {
  Payload x;
  Counters done;
  double seconds = 0;
  Measurement total;
};

/// The server's half. A checkpoint may be taken between any two calls, so the saved state must
/// allow `begin` to go on as if the tasks under way had never been sent.
class Algorithm {
 public:
  explicit Algorithm(const ServerContext& server)
      : problem_(server.problem),
        settings_(server.settings),
        state_(server.state),
        dispatcher_(server.dispatcher) {}
  virtual ~Algorithm() = default;
  Algorithm(const Algorithm&) = delete;
  Algorithm& operator=(const Algorithm&) = delete;

  /// Names each field that a checkpoint must hold. On a resumed run it comes before `begin`.
  virtual void exchange_state(StateArchive& archive) = 0;
  /// The workers are ready; their number may differ from that of the last launch.
  virtual void begin() = 0;
  /// Sends what tasks it can. It is called often, while the budget lasts.
  virtual void hand_out() = 0;
  virtual void merge(std::size_t worker, const Reply& reply, const Payload& payload) = 0;
  /// Whether the server may now evaluate the estimate, or end the run at its budget.
  [[nodiscard]] virtual bool can_pause() const = 0;

  /// What the run would return now.
  [[nodiscard]] virtual Payload estimate() const { return Payload(state_.x); }
  /// The sums at the estimate, if its own tasks gave them. The server then needs no evaluation.
  [[nodiscard]] virtual const Measurement* measurement() const { return nullptr; }

  /// An evaluation of the estimate begins. Tasks may go on beside it.
  virtual void note_snapshot() {}
  /// Whether the model may fail at the estimate, because `recovers_from` would see to it.
  [[nodiscard]] virtual bool expects_failures() const { return false; }
  /// The evaluation is complete. True discards it: the algorithm has gone back to a sound x.
  virtual bool recovers_from(const Snapshot& /*snapshot*/) { return false; }
  /// Takes what the common stopping rules make of it. A reason ends the run at the snapshot.
  virtual std::optional<StopReason> review(const Snapshot& /*snapshot*/,
                                           std::optional<StopReason> by_rules) {
    return by_rules;
  }
  /// The run ends at that snapshot; x and the counters are set to it already.
  virtual void return_to_snapshot() {}

  /// Ends the run at the estimate by a test of its own. It must follow from the saved state.
  [[nodiscard]] virtual std::optional<Ending> ending() const { return std::nullopt; }

  /// How many more steps it is likely to take; nothing while that cannot be told.
  [[nodiscard]] virtual std::optional<double> forecast() const {
    return steps_left(state_, settings_);
  }

  /// Add to the run's summary, and to its result.
  virtual void describe(Facts& /*facts*/) const {}
  virtual void attach(Attachments& /*attachments*/) const {}
  /// If this run is a pilot, its plan finds them in the `Lessons` of each slab.
  [[nodiscard]] virtual std::vector<double> lessons() const { return {}; }

 protected:
  const Problem& problem_;
  const Settings& settings_;
  RunState& state_;
  Dispatcher& dispatcher_;
};

/// What a worker holds for its tasks and its evaluations.
struct Workspace {
  const Problem& problem;
  std::size_t index;
  std::unique_ptr<Evaluator> evaluator;
  Region footprint;
  Vector x;  ///< scratch as long as the iterate

  /// An iterate from its packed values on the footprint. It may overwrite `x`.
  View unpacked(View on_footprint) {
    if (on_footprint.size == x.size()) return on_footprint;
    unpack(on_footprint, footprint, x);
    return x;
  }
};

/// A worker's half.
class TaskRunner {
 public:
  virtual ~TaskRunner() = default;
  virtual void run(const Task& task, const Payload& payload, Outbox& outbox) = 0;
};

}  // namespace psgd
