#include "solve/slab_worker.hpp"

#include "protocol/encoding.hpp"
#include "protocol/simulated_transport.hpp"
#include "worker/worker.hpp"

namespace psgd {

SlabRecord record_of(const Setup& setup, const Outcome& outcome, const Stack& stack,
                     std::vector<std::size_t> images) {
  const Problem& problem = setup.problem;
  const double delta = problem.noise ? problem.noise->delta : 0;
  SlabRecord record{
      .images = std::move(images),
      .steps = outcome.steps * (problem.description().equations / setup.settings.epoch_steps),
      .data_square = problem.data_norm * problem.data_norm,
      .noise_square = delta * delta,
      .goal_square = std::pow(setup.settings.stop.goal.value_or(0), 2),
      .residual_square = outcome.returned.total.residual_square,
      .warnings = problem.warnings};
  if (const auto& ending = outcome.ending) {
    record.reason = name_of(ending->reason);
    record.verdict = name_of(ending->verdict);
    record.evidence = ending->evidence;
  }
  for (const auto* keys : {&stack.summed, &stack.largest}) {
    for (const std::string& key : *keys) record.facts[key] = *number_in(problem.facts.at(key));
  }
  for (const std::string& name : setup.plan->pace().arrays_by_image) {
    if (const auto found = outcome.attachments.arrays.find(name);
        found != outcome.attachments.arrays.end())
      record.rows[name] = to_doubles(found->second.values);
  }
  return record;
}

void SlabWorker::operator()(const SlabTask& task, Outbox& outbox) {
  if (task.images.empty()) return outbox.send(std::exchange(finished_, {}));
  const Setup setup =
      set_up_slab(job_, pilot_, task.images, decode<Lessons>(task.lessons), catalog_);
  Worker worker(setup.problem, *setup.plan, 0, std::nullopt);
  SimulatedRuntime alone;
  const auto transport = alone.connect({std::bind_front(&Worker::handle, &worker)});
  WorkerPool pool(*transport, 1);
  RunState state{.x = setup.problem.start()};
  Server server(
      setup.problem, setup.settings, *setup.plan, state, {}, pool,
      {[&] { return outbox.is_called_off() ? std::optional(StopReason::requested) : std::nullopt; },
       [&](const MergedUpdate& update) { outbox.after_steps(update.done.steps); },
       [](const std::string& /*line*/) {}});
  if (is_interruption(server.run())) return;
  const Outcome outcome = server.conclude();
  finished_ = {SlabReply{record_of(setup, outcome, *pilot_.problem.stack, task.images).to_json()},
               setup.problem.result(outcome.returned.x, outcome.returned.total)};
  outbox.send({SlabReply{}});
}

}  // namespace psgd
