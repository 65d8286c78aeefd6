#include "passes/gradient_pass.hpp"

#include "numerics/kernels.hpp"
#include "protocol/encoding.hpp"

namespace psgd {
namespace {

class GradientRunner final : public TaskRunner {
 public:
  explicit GradientRunner(Workspace& workspace) : workspace_(workspace) {}

  void run(const Task& /*task*/, const Payload& payload, Outbox& outbox) override {
    const View x = workspace_.unpacked(payload.values);
    Vector gradient(x.precision, x.size);
    const Measurement measurement = workspace_.evaluator->sweep(x, gradient);
    outbox.after_sweep(workspace_.problem.shard->size());
    outbox.send(
        {Reply{encode(measurement)}, Payload(std::move(gradient)).part(workspace_.footprint)});
  }

 private:
  Workspace& workspace_;
};

}  // namespace

void GradientPass::begin(Payload at) {
  x = std::move(at);
  total = {};
  gradient = Vector(x.values.precision, x.values.size);
  answers_ = {};
  for (std::size_t worker = 0; worker < workers_; ++worker)
    dispatcher_.send(worker, {}, x.part(dispatcher_.footprint(worker)));
}

void GradientPass::merge(std::size_t worker, const Reply& reply, const Payload& payload) {
  answers_.add(worker, {decode<Measurement>(reply.body), payload},
               [&](std::size_t sender, const Answer& answer) {
                 total.add(answer.measurement);
                 for_each_range(dispatcher_.footprint(sender), [&](Range at, Range part) {
                   add_scaled(1, answer.gradient.values[part], gradient[at]);
                 });
               });
}

std::unique_ptr<TaskRunner> gradient_runner(Workspace& workspace) {
  return std::make_unique<GradientRunner>(workspace);
}

}  // namespace psgd
