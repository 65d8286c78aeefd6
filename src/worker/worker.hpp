#pragma once

#include "base/stopwatch.hpp"
#include "method/settings.hpp"
#include "problem/problem.hpp"
#include "protocol/transport.hpp"

namespace psgd {

/// Answers the server's messages from one shard of the equations.
class Worker {
 public:
  Worker(Problem& problem, const Settings& settings, std::size_t index);

  /// A failure is sent to the server; after one, only Shutdown is answered.
  void handle(const Message& message, Outbox& outbox);

 private:
  void begin(const Begin& order, Outbox& outbox);
  void request(std::uint64_t first_draw, Outbox& outbox);
  void run_batch(const Assign& assign, const Payload& received, Outbox& outbox);
  void evaluate(const Evaluate& order, View snapshot, Outbox& outbox);

  /// Fills `x_` on the batch's region, and returns those values packed.
  Payload start_of_batch(const Assign& assign, const Payload& received, const Region& region);
  [[nodiscard]] StepRule rule_for(const Assign& assign) const;
  [[nodiscard]] Order order() const {
    return settling_ ? settings_.settling_order : settings_.order;
  }

  Problem& problem_;
  const Settings& settings_;
  std::size_t index_;
  Sampler sampler_;
  Region footprint_;
  Vector x_;

  std::vector<std::size_t> next_equations_;
  Region next_region_;
  struct {
    Region region;
    double scale = 0;
    Payload values;
  } last_update_;
  bool settling_ = false;
  bool failed_ = false;
};

}  // namespace psgd
