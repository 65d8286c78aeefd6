#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>

#include "base/error.hpp"
#include "method/merge.hpp"
#include "method/stepper.hpp"
#include "numerics/region.hpp"
#include "problem/measurement.hpp"

namespace psgd {

/// Compared at start-up, before any archive is trusted.
constexpr int protocol_version = 1;

/// A message's numbers. They travel beside its header and are never copied into an archive.
struct Payload {
  std::shared_ptr<const Vector> owner;
  View values;

  Payload() = default;
  explicit Payload(Vector own)
      : owner(std::make_shared<const Vector>(std::move(own))), values(*owner) {}

  /// The packed values of `region`; a single range shares its memory with this payload.
  [[nodiscard]] Payload part(const Region& region) const {
    if (region.size() != 1) return Payload(pack(values, region));
    Payload shared = *this;
    shared.values = values[region.front()];
    return shared;
  }
};

// From the server.

/// Tells a worker where its draws go on. It answers with Ready and Request.
struct Begin {
  std::uint64_t first_draw = 0;
  bool settling = false;
};

/// Answers a Request. The payload is x on the requested region.
struct Assign {
  std::uint64_t first_draw = 0;
  std::uint64_t count = 0;
  std::uint64_t version = 0;  ///< updates merged so far
  /// If the worker's last update is still on its way, the weight that it is likely to get.
  double pending_weight = 0;
  double cooling = 1;
  double typical_step = 0;
};

/// The payload is a snapshot on the worker's footprint.
struct Evaluate {
  bool thorough = false;
  bool with_gradient = false;
};

struct Shutdown {};

// From a worker.

struct Ready {
  Region footprint;
};

/// Asks for the part of x that the next batch touches.
struct Request {
  Region region;
  bool settling = false;
};

/// The displacement is `scale` times the payload. After a single step the payload is F_i'* r.
struct Update {
  Region region;
  double scale = 1;
  HalfSpace half_space;
  Tally tally;
  std::uint64_t count = 0;
  std::uint64_t version = 0;
  std::uint64_t first_equation = 0;
  double busy_seconds = 0;
};

/// The payload is the gradient on the worker's footprint, if it was asked for.
struct Evaluation {
  Measurement measurement;
  double busy_seconds = 0;
  double peak_memory = 0;
};

struct Failure {
  ExitCode code = ExitCode::solver_failed;
  std::string message;
};

struct Goodbye {};

struct Message {
  std::variant<Begin, Assign, Evaluate, Shutdown, Ready, Request, Update, Evaluation, Failure,
               Goodbye>
      header;
  Payload payload;
};

/// The header, and the size of the payload.
std::string encode(const Message& message);

/// The inverse of `encode`. The payload's view has a size and a precision but no memory yet.
Message decode(const std::string& bytes);

}  // namespace psgd
