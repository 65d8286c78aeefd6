#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/collective.hpp"
#include "protocol/transport.hpp"

namespace psgd {

/// Ends what each process was doing, once the server has lost a worker. It is no std::exception,
/// so that nothing on its way takes it for a failure.
struct WorkersLost {};

/// Where the server and the workers of a run live. One runtime may serve many runs in turn.
class Runtime {
 public:
  virtual ~Runtime() = default;

  /// The processes that take part.
  [[nodiscard]] virtual std::size_t ranks() const { return 1; }
  /// Such as "2 workers in one process".
  [[nodiscard]] virtual std::string describe() const = 0;

  /// Runs `work` for each member of the collective that lives in this process, one at a time. An
  /// error in any member is thrown in every process.
  virtual void together(const std::function<void(Collective&)>& work) = 0;

  /// Starts this process's workers. The server's process gets its transport. Any other serves until
  /// the run is over, and gets null.
  virtual std::unique_ptr<Transport> connect(std::vector<Handler> workers) = 0;

  /// Comes before each run. Once `must_stop` says so, an overdue worker counts as lost.
  virtual void set_timeout(Timeout /*timeout*/) {}
  std::function<bool()> must_stop;

  /// On the server, for each worker lost so far: which, where and how.
  [[nodiscard]] virtual std::vector<std::string> losses() const { return {}; }

  /// Runs `attempt` in every process, and anew on the survivors after each loss, if the server's
  /// `goes_on` agrees. Returns false if that was not to be, or this process was lost itself.
  bool outlast(const std::function<void()>& attempt, const std::function<bool()>& goes_on);

 private:
  /// Leaves out the lost workers, and has the others throw WorkersLost. Returns whether this
  /// process takes part in another attempt. Only the server's word counts.
  virtual bool regroup(bool /*goes_on*/) { return false; }
};

/// All workers live in the server's process.
class LocalRuntime : public Runtime {
 public:
  explicit LocalRuntime(std::size_t workers) : workers_(workers) {}
  void together(const std::function<void(Collective&)>& work) override {
    run_local_collective(workers_, work);
  }

 protected:
  std::size_t workers_;
};

}  // namespace psgd
