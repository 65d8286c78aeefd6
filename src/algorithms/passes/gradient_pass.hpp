#pragma once

#include "algorithm/algorithm.hpp"
#include "protocol/in_order.hpp"

namespace psgd {

/// The residual and the gradient of all equations at one x, summed over the workers.
class GradientPass {
 public:
  GradientPass(Dispatcher& dispatcher, std::size_t workers)
      : dispatcher_(dispatcher), workers_(workers) {}

  void begin(Payload at);
  void merge(std::size_t worker, const Reply& reply, const Payload& payload);
  [[nodiscard]] bool is_complete() const { return answers_.taken() == workers_; }

  Payload x;
  Measurement total;
  Vector gradient;  ///< of half the squared residual, in the weighted norm

 private:
  struct Answer {
    Measurement measurement;
    Payload gradient;
  };

  Dispatcher& dispatcher_;
  std::size_t workers_;
  InOrder<Answer> answers_;
};

/// The workers' half of such passes.
std::unique_ptr<TaskRunner> gradient_runner(Workspace& workspace);

}  // namespace psgd
