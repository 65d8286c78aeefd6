#pragma once

#include <optional>

#include "protocol/messages.hpp"

namespace psgd {

// Sending never waits, and messages between two ranks keep their order.

/// A worker's end.
class Outbox {
 public:
  virtual ~Outbox() = default;
  virtual void send(Message message) = 0;
  /// Lets messages move between the parts of a batch, of which the last took `steps`.
  virtual void after_steps(std::size_t steps) = 0;
};

struct Delivery {
  std::size_t worker = 0;
  Message message;
};

/// The server's end.
class Transport {
 public:
  virtual ~Transport() = default;
  virtual void send(std::size_t worker, Message message) = 0;
  /// Returns nothing after a short wait, so that the server can see to its other duties.
  virtual std::optional<Delivery> receive() = 0;
  /// Since the transport was made.
  [[nodiscard]] virtual double seconds() const = 0;
};

}  // namespace psgd
