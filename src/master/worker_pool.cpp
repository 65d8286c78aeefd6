#include "master/worker_pool.hpp"

#include "base/stopwatch.hpp"

namespace psgd {

WorkerPool::WorkerPool(Transport& transport, std::size_t workers)
    : transport_(transport), footprints_(workers) {
  for (std::size_t worker = 0; worker < workers; ++worker) send(worker, {Start{}});
}

std::optional<Delivery> WorkerPool::receive() {
  is_broken_ = transport_.worst_health() == Health::lost;
  if (is_broken_) throw WorkersLost{};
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
  } else if (auto* evaluation = std::get_if<Evaluation>(&header)) {
    answers_.add(delivery->worker, std::move(evaluation->measurement),
                 [&](std::size_t /*worker*/, const Measurement& part) { total_->add(part); });
  } else {
    return delivery;
  }
  return std::nullopt;
}

void WorkerPool::begin_evaluation(const Payload& x, Evaluate order) {
  total_.emplace();
  answers_ = {};
  for (std::size_t worker = 0; worker < footprints_.size(); ++worker)
    send(worker, {order, x.part(footprints_[worker])});
}

std::optional<Measurement> WorkerPool::take_evaluation() {
  if (answers_.taken() < footprints_.size()) return std::nullopt;
  return std::exchange(total_, std::nullopt);
}

const std::vector<Goodbye>& WorkerPool::dismiss() {
  if (!goodbyes_.empty()) return goodbyes_;
  goodbyes_.resize(footprints_.size());
  for (std::size_t worker = 0; worker < goodbyes_.size(); ++worker) send(worker, {Shutdown{}});
  std::vector<bool> has_left(goodbyes_.size());
  for (std::size_t worker = 0; worker < has_left.size(); ++worker) {
    while (!has_left[worker] && transport_.health(worker) != Health::lost) {
      const auto delivery = transport_.receive();
      const auto* goodbye = delivery ? std::get_if<Goodbye>(&delivery->message.header) : nullptr;
      if (goodbye == nullptr) continue;
      goodbyes_[delivery->worker] = *goodbye;
      has_left[delivery->worker] = true;
    }
  }
  return goodbyes_;
}

}  // namespace psgd
