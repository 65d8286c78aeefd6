#pragma once

#include "master/server.hpp"
#include "solve/setup.hpp"
#include "solve/solve.hpp"

namespace psgd {

/// The server's side of a run on one set of workers.
class ServerRun final : public Run {
 public:
  /// Takes the checkpoint and the identity out of `context`. `facts` begin the summary.
  ServerRun(const Job& job, const Setup& setup, Context& context, WorkerPool& pool, Summary facts);

  /// Throws WorkersLost, after which `checkpoint` still holds.
  Outcome run();
  /// Why it stopped stepping, if it has.
  [[nodiscard]] std::optional<StopReason> reason() const { return reason_; }

  [[nodiscard]] const RunState& state() const override { return state_; }
  [[nodiscard]] const Settings& settings() const override { return setup_.settings; }
  [[nodiscard]] std::optional<double> forecast() const override { return server_->forecast(); }
  [[nodiscard]] std::optional<StopReason> interruption() const override {
    return reason_ && is_interruption(*reason_) ? reason_ : std::nullopt;
  }
  [[nodiscard]] Summary progress() const override;
  [[nodiscard]] Checkpoint checkpoint() const override;

 private:
  const Job& job_;
  const Setup& setup_;
  const Context& context_;
  Observer& observer_;
  mutable std::optional<Identity> identity_;
  Summary facts_;
  RunState state_;
  std::optional<Server> server_;
  std::optional<StopReason> reason_;
};

}  // namespace psgd
