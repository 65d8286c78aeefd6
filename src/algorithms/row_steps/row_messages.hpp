#pragma once

#include <variant>

#include "numerics/region.hpp"
#include "problem/stepper.hpp"
#include "row_steps/merge.hpp"

namespace psgd {

/// Tells a worker where its draws go on. It answers with a Request.
struct Begin {
  std::uint64_t first_draw = 0;
  void fields(auto&& each) { each(first_draw); }
};

/// Asks for the part of x that the next batch touches.
struct Request {
  Region region;
  void fields(auto&& each) { each(region); }
};

/// Answers a Request. The payload is x on the requested region.
struct Assign {
  std::uint64_t first_draw = 0;
  std::uint64_t count = 0;
  std::uint64_t version = 0;  ///< updates merged so far
  /// If the worker's last update is still on its way, the weight that it is likely to get.
  double pending_weight = 0;
  double scale = 1;  ///< of the steps' length
  bool holds_out = false;

  void fields(auto&& each) { each(first_draw, count, version, pending_weight, scale, holds_out); }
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
  void fields(auto&& each) {
    each(region, scale, half_space.start_dot, half_space.offset, tally, count, version,
         first_equation);
  }
};

using RowTask = std::variant<Begin, Assign>;
using RowReply = std::variant<Request, Update>;

}  // namespace psgd
