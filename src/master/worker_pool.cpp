#include "master/worker_pool.hpp"

#include "numerics/kernels.hpp"

namespace psgd {

WorkerPool::~WorkerPool() {
  for (std::size_t worker = 0; worker < records.size(); ++worker)
    transport_.send(worker, {Shutdown{}});
  for (std::size_t gone = 0; gone < records.size();) {
    const auto delivery = transport_.receive();
    if (delivery && std::holds_alternative<Goodbye>(delivery->message.header)) ++gone;
  }
}

std::optional<Delivery> WorkerPool::receive() {
  const Stopwatch waiting;
  auto delivery = transport_.receive();
  idle_seconds_ += waiting.seconds();
  if (!delivery) return std::nullopt;
  auto& header = delivery->message.header;
  if (const auto* failure = std::get_if<Failure>(&header))
    throw Error(failure->code, failure->message);
  if (auto* ready = std::get_if<Ready>(&header)) {
    footprints_[delivery->worker] = std::move(ready->footprint);
    ++ready_;
    return std::nullopt;
  }
  if (!std::holds_alternative<Evaluation>(header)) return delivery;
  early_answers_.emplace(delivery->worker, std::move(delivery->message));
  add_answers();
  return std::nullopt;
}

// In the order of the workers, so that a sum does not depend on who answered first.
void WorkerPool::add_answers() {
  while (auto node = early_answers_.extract(answered_)) {
    const Message& answer = node.mapped();
    const auto& evaluation = std::get<Evaluation>(answer.header);
    snapshot_->total.add(evaluation.measurement);
    WorkerRecord& record = records[answered_];
    record.busy_seconds += evaluation.busy_seconds;
    record.peak_memory = std::max(record.peak_memory, evaluation.peak_memory);
    if (!snapshot_->gradient.empty()) {
      for_each_range(footprints_[answered_], [&](Range at, Range part) {
        add_scaled(1, answer.payload.values[part], snapshot_->gradient[at]);
      });
    }
    ++answered_;
  }
}

void WorkerPool::begin_evaluation(Snapshot snapshot, Evaluate order) {
  snapshot_ = std::move(snapshot);
  const View x = snapshot_->x.values;
  if (order.with_gradient) snapshot_->gradient = Vector(x.precision, x.size);
  answered_ = 0;
  for (std::size_t worker = 0; worker < records.size(); ++worker) {
    transport_.send(worker, {order, snapshot_->x.part(footprints_[worker])});
  }
}

std::optional<Snapshot> WorkerPool::take_evaluation() {
  if (answered_ < records.size()) return std::nullopt;
  return std::exchange(snapshot_, std::nullopt);
}

}  // namespace psgd
