#include "worker/worker.hpp"

#include "base/stopwatch.hpp"

namespace psgd {

Worker::Worker(const Problem& problem, const Plan& plan, std::size_t index,
               std::optional<std::size_t> rank)
    : plan_(plan),
      rank_(rank),
      workspace_{problem, index, problem.shard->evaluator(), problem.shard->footprint(),
                 Vector(problem.description().precision, problem.description().unknowns)},
      runner_(plan.runner(workspace_)) {}

void Worker::handle(const Message& message, Outbox& outbox) {
  if (std::holds_alternative<Shutdown>(message.header))
    return outbox.send({Goodbye{busy_seconds_, peak_memory_bytes()}});
  if (failed_) return;
  const Stopwatch clock;
  try {
    work(message, outbox);
  } catch (const NotFinite& failure) {
    fail(solver_error("equation {} (counted from 0) gave a value that is infinite or not a number; "
                      "if the model is right, the steps were too long: {}",
                      workspace_.problem.shard->id(failure.equation),
                      plan_.pace().divergence_remedy),
         outbox);
  } catch (const std::exception&) {
    fail(current_error(), outbox);
  }
  busy_seconds_ += clock.seconds();
}

void Worker::work(const Message& message, Outbox& outbox) {
  if (const auto* task = std::get_if<Task>(&message.header))
    return runner_->run(*task, message.payload, outbox);
  if (const auto* slab = std::get_if<SlabTask>(&message.header)) return take_slab(*slab, outbox);
  if (std::holds_alternative<Start>(message.header))
    return outbox.send({Ready{workspace_.footprint}});
  Evaluator& evaluator = *workspace_.evaluator;
  const View x = workspace_.unpacked(message.payload.values);
  const auto order = std::get<Evaluate>(message.header);
  Evaluation reply;
  try {
    reply.measurement = order.thorough ? evaluator.sweep(x, {}) : evaluator.survey(x);
  } catch (const NotFinite&) {
    if (!order.tolerant) throw;
    reply.measurement.residual_square = infinity;
  }
  outbox.after_sweep(evaluator.shard.size());
  outbox.send({std::move(reply)});
}

void Worker::fail(const Error& error, Outbox& outbox) {
  failed_ = true;
  outbox.send({Failure{error.code,
                       rank_ ? fmt::format("rank {}: {}", *rank_, error.what()) : error.what()}});
}

}  // namespace psgd
