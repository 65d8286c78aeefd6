#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/collective.hpp"
#include "protocol/transport.hpp"

namespace psgd {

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
};

/// All workers live in the server's process.
class LocalRuntime : public Runtime {
 public:
  explicit LocalRuntime(std::size_t workers) : workers_(workers) {}
  void together(const std::function<void(Collective&)>& work) final {
    run_local_collective(workers_, work);
  }

 protected:
  std::size_t workers_;
};

}  // namespace psgd
