#pragma once

#include "protocol/runtime.hpp"

namespace psgd {

/// Runs each worker on a thread of its own. Payloads pass between threads without a copy.
class ThreadRuntime final : public LocalRuntime {
 public:
  using LocalRuntime::LocalRuntime;

  [[nodiscard]] std::string describe() const override;
  std::unique_ptr<Transport> connect(std::vector<Handler> workers) override;
};

/// The cores on which this process may run.
std::size_t available_cores();

}  // namespace psgd
