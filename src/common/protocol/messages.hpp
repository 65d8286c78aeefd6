#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "base/error.hpp"
#include "numerics/payload.hpp"
#include "problem/measurement.hpp"

namespace psgd {

/// Compared at start-up, before any archive is trusted.
constexpr int protocol_version = 4;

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

/// Has a worker load and solve some images of a stack by itself. It answers with an empty
/// SlabReply, and keeps the result until a SlabTask without images calls for it.
struct SlabTask {
  std::vector<std::size_t> images;
  std::string lessons;
  void fields(auto&& each) { each(images, lessons); }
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

/// The payload is the images.
struct SlabReply {
  std::string record;
  void fields(auto&& each) { each(record); }
};

struct Evaluation {
  Measurement measurement;
  void fields(auto&& each) { each(measurement); }
};

struct Failure {
  ExitCode code = ExitCode::solver_failed;
  std::string message;
  bool is_dying = false;  ///< the worker will answer nothing more
  void fields(auto&& each) { each(code, message, is_dying); }
};

struct Goodbye {
  double busy_seconds = 0;
  double peak_memory = 0;
  void fields(auto&& each) { each(busy_seconds, peak_memory); }
};

// Between ranks, both ways.

/// Of an exchange of the collective.
struct Contribution {
  std::size_t bytes = 0;
  void fields(auto&& each) { each(bytes); }
};

/// A worker sends it back, to mark the end of what it had to say before.
struct Regroup {
  std::vector<std::size_t> workers;  ///< the ranks that are left
  enum class Next : std::uint8_t { attempt, nothing, roll_call, exit } next = Next::nothing;
  void fields(auto&& each) { each(workers, next); }
};

using MessageHeader = std::variant<Start, Task, Evaluate, Shutdown, Ready, Reply, Evaluation,
                                   Failure, Goodbye, Contribution, Regroup, SlabTask, SlabReply>;

/// The numbers travel beside the header, and are never copied into an archive.
struct Message {
  MessageHeader header;
  Payload payload;
};

std::string encode_header(const MessageHeader& header);
MessageHeader decode_header(const std::string& bytes);

/// The bytes go into the payload, so that one copy serves all receivers.
Message contribution_of(const std::string& bytes);
std::string bytes_contributed(const Message& message);

}  // namespace psgd
