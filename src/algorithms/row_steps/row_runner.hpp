#pragma once

#include "row_steps/row_messages.hpp"
#include "row_steps/row_options.hpp"

namespace psgd {

/// The worker's half of the row methods: it draws equations, steps on them, and sends the
/// displacement.
class RowRunner final : public TaskRunner {
 public:
  RowRunner(Workspace& workspace, const RowOptions& options);

  void run(const Task& task, const Payload& payload, Outbox& outbox) override;

 private:
  void begin(const Begin& order, Outbox& outbox);
  void request(std::uint64_t first_draw, Outbox& outbox);
  void run_batch(const Assign& assign, const Payload& received, Outbox& outbox);

  /// Fills the workspace's x on the batch's region, and returns those values packed.
  Payload start_of_batch(const Assign& assign, const Payload& received, const Region& region);
  /// Returns the gradient after a lone step, which leaves x alone; else nothing.
  Vector step(const Assign& assign, std::span<const std::size_t> equations, Update& update,
              Outbox& outbox);

  [[nodiscard]] StepRule rule(double scale) const;

  Workspace& workspace_;
  const Shard& shard_;
  const RowOptions& options_;
  Sampler sampler_;

  std::vector<std::size_t> next_equations_;
  Region next_region_;
  std::vector<std::size_t> kept_;
  struct {
    Region region;
    double scale = 0;
    Payload values;
  } last_update_;
};

}  // namespace psgd
