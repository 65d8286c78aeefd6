#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "base/error.hpp"
#include "numerics/payload.hpp"
#include "problem/measurement.hpp"

namespace psgd {

/// Compared at start-up, before any archive is trusted.
constexpr int protocol_version = 2;

// From the server.

/// A worker answers with Ready.
struct Start {};

/// Work for the algorithm's own half on the worker, which alone can decode the body.
struct Task {
  std::string body;
  void fields(auto&& each) { each(body); }
};

/// The payload is a snapshot on the worker's footprint.
struct Evaluate {
  bool thorough = false;
  /// A value that is not finite gives an infinite residual, and no Failure.
  bool tolerant = false;
  void fields(auto&& each) { each(thorough, tolerant); }
};

struct Shutdown {};

// From a worker.

struct Ready {
  Region footprint;
  void fields(auto&& each) { each(footprint); }
};

/// For the algorithm's half on the server. A task may have any number of them.
struct Reply {
  std::string body;
  void fields(auto&& each) { each(body); }
};

struct Evaluation {
  Measurement measurement;
  void fields(auto&& each) { each(measurement); }
};

struct Failure {
  ExitCode code = ExitCode::solver_failed;
  std::string message;
  void fields(auto&& each) { each(code, message); }
};

struct Goodbye {
  double busy_seconds = 0;
  double peak_memory = 0;
  void fields(auto&& each) { each(busy_seconds, peak_memory); }
};

/// The numbers travel beside the header, and are never copied into an archive.
struct Message {
  std::variant<Start, Task, Evaluate, Shutdown, Ready, Reply, Evaluation, Failure, Goodbye> header;
  Payload payload;
  void fields(auto&& each) { each(header, payload.values.size, payload.values.precision); }
};

/// The header, and the size of the payload.
std::string encode_header(const Message& message);

/// The inverse. The payload's view has a size and a precision but no memory yet.
Message decode_header(const std::string& bytes);

}  // namespace psgd
