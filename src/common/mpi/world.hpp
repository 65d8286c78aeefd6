#pragma once

#include <functional>
#include <memory>

#include "base/collective.hpp"
#include "protocol/transport.hpp"

namespace psgd {

/// The ranks of this launch. Rank 0 is the server. A process that no launcher started is a world
/// of one, and never starts MPI.
class World {
 public:
  World();
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  [[nodiscard]] std::size_t rank() const { return rank_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// The rest needs two ranks or more.
  [[nodiscard]] std::unique_ptr<Collective> collective() const;
  [[nodiscard]] std::unique_ptr<Transport> server_transport() const;
  /// Hands this worker's messages to `handle`, up to and including Shutdown.
  void serve(const std::function<void(const Message&, Outbox&)>& handle) const;

 private:
  bool started_ = false;
  std::size_t rank_ = 0;
  std::size_t size_ = 1;
};

}  // namespace psgd
