#pragma once

#include <functional>
#include <optional>

#include "protocol/messages.hpp"
#include "protocol/watch.hpp"

namespace psgd {

// Sending never waits, and messages between two ranks keep their order.

/// A worker's end.
class Outbox {
 public:
  virtual ~Outbox() = default;
  virtual void send(Message message) = 0;
  /// Call these after a piece of work: messages move meanwhile, and a simulated clock advances.
  virtual void after_steps(std::size_t /*steps*/) {}
  virtual void after_sweep(std::size_t /*equations*/) {}
  /// For a long task, during which the server writes only to end it.
  virtual bool is_called_off() = 0;
};

/// A worker, as a transport sees it.
using Handler = std::function<void(const Message&, Outbox&)>;

struct Delivery {
  std::size_t worker = 0;
  Message message;
};

/// The server's end.
class Transport {
 public:
  /// In seconds; so long the server's other duties may have to wait.
  static constexpr double longest_wait = 0.01;

  virtual ~Transport() = default;
  virtual void send(std::size_t worker, Message message) = 0;
  /// Returns nothing after `longest_wait`.
  virtual std::optional<Delivery> receive() = 0;
  /// Since the transport was made.
  [[nodiscard]] virtual double seconds() const = 0;

  /// Nothing more comes from a worker that is lost.
  [[nodiscard]] virtual Health health(std::size_t /*worker*/) const { return Health::well; }
  [[nodiscard]] virtual Health worst_health() const { return Health::well; }
};

}  // namespace psgd
