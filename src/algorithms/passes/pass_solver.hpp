#pragma once

#include "passes/pass.hpp"

namespace psgd {

/// A method that alternates between a pass over all equations and work on the server. It is a
/// state machine, so that a checkpoint may fall between any two passes.
class PassSolver {
 public:
  explicit PassSolver(const Fit& fit) : fit_(fit) {}
  virtual ~PassSolver() = default;
  PassSolver(const PassSolver&) = delete;
  PassSolver& operator=(const PassSolver&) = delete;

  struct Query {
    Pass pass;
    VectorXd at;
  };

  /// `next`, `ending` and `handover` must follow from the state that this names.
  virtual void exchange_state(StateArchive& archive) = 0;
  [[nodiscard]] virtual Query next() const = 0;
  virtual void take(Sums sums) = 0;

  [[nodiscard]] virtual std::optional<Ending> ending() const = 0;
  /// Why its successor must go on from x, if it must.
  [[nodiscard]] virtual std::optional<std::string> handover() const { return std::nullopt; }
  /// ‖r‖² at x, where it is known without a pass.
  [[nodiscard]] virtual std::optional<double> expected_square() const { return std::nullopt; }

  virtual void describe(Facts& /*facts*/) const {}
  virtual void attach(Attachments& /*attachments*/) const {}

 protected:
  const Fit& fit_;
};

/// All that differs between such methods.
struct PassStyle {
  std::string name;
  bool needs_matrix = false;
  bool estimates_noise = false;
  double server_copies = 3;
  std::unique_ptr<PassSolver> (*solver)(const Fit&) = nullptr;
  /// Throws for a problem that the method cannot take.
  void (*require)(const Planning&) = nullptr;
};

/// An algorithm that may give way to another.
class Stage : public Algorithm {
 public:
  using Algorithm::Algorithm;
  [[nodiscard]] virtual std::optional<std::string> handover() const = 0;
};

class PassPlan final : public Plan {
 public:
  PassPlan(const Planning& planning, PassStyle own);

  [[nodiscard]] Pace pace() const override;
  [[nodiscard]] std::unique_ptr<Stage> stage(const ServerContext& server) const;
  [[nodiscard]] std::unique_ptr<Algorithm> algorithm(const ServerContext& server) const override {
    return stage(server);
  }
  [[nodiscard]] std::unique_ptr<TaskRunner> runner(Workspace& workspace) const override {
    return pass_runner(workspace, options);
  }

  PassStyle style;
  FitOptions options;

 private:
  const Description& description_;
};

Method method_of(const PassStyle& style);

}  // namespace psgd
