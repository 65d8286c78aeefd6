#pragma once

#include <memory>

#include "protocol/runtime.hpp"

namespace psgd {

/// The ranks of this launch, of which rank 0 is the server. It starts MPI and ends it. A process
/// that no launcher started is a world of one, and never starts MPI.
class World {
 public:
  World();
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  [[nodiscard]] std::size_t rank() const { return rank_; }

  /// Null for a world of one. Every rank must ask, and all must run the same `release`.
  [[nodiscard]] std::unique_ptr<Runtime> runtime(const std::string& release) const;

 private:
  bool started_ = false;
  std::size_t rank_ = 0;
  std::size_t size_ = 1;
};

}  // namespace psgd
