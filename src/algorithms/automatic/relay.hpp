#pragma once

#include "passes/pass_solver.hpp"

namespace psgd {

struct StagePlan {
  std::string name;
  std::shared_ptr<const Plan> plan;
  std::function<std::unique_ptr<Stage>(const ServerContext&)> stage;
  /// Where the model gives a value that is not finite, the stage then gets an empty reply, and no
  /// more from that worker.
  bool survives_failures = false;
};

/// Stands between an algorithm and the server, to change a part of what passes.
class ForwardingDispatcher : public Dispatcher {
 public:
  explicit ForwardingDispatcher(Dispatcher& server) : server_(server) {}

  void send(std::size_t worker, Task task, Payload payload) override {
    server_.send(worker, std::move(task), std::move(payload));
  }
  void count(const MergedUpdate& update) override { server_.count(update); }
  void note(const std::string& line) override { server_.note(line); }
  [[nodiscard]] const Region& footprint(std::size_t worker) const override {
    return server_.footprint(worker);
  }
  [[nodiscard]] bool is_evaluating() const override { return server_.is_evaluating(); }
  [[nodiscard]] double seconds() const override { return server_.seconds(); }

 private:
  Dispatcher& server_;
};

/// Runs the stages in turn, each from the x of the one before, until one ends the run.
std::unique_ptr<Algorithm> relay(const ServerContext& server, const std::vector<StagePlan>& stages);

std::unique_ptr<TaskRunner> relay_runner(Workspace& workspace,
                                         const std::vector<StagePlan>& stages);

}  // namespace psgd
