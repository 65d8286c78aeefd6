#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "numerics/vector.hpp"

namespace psgd {

/// Columns of equal length, a row for each evaluation.
using History = std::map<std::string, std::vector<double>>;

/// All that a run has to remember. A checkpoint is a copy of it.
struct RunState {
  static constexpr double none = std::numeric_limits<double>::infinity();

  Vector x;
  Vector average;              ///< each block as it was at its stamp
  std::vector<double> stamps;  ///< in steps
  Vector direction;            ///< of the last conjugate step
  Vector best;
  Vector anchor;                     ///< the average when a least-squares run was last reviewed
  std::vector<std::uint64_t> drawn;  ///< merged draws of each worker
  History history;
  std::string stop_reason;  ///< empty until the run is finished

  std::uint64_t steps = 0;
  std::uint64_t updates = 0;
  std::uint64_t skipped = 0;
  std::uint64_t unevaluable = 0;
  std::uint64_t next_mark = 0;  ///< the step of the next evaluation
  std::uint64_t average_from = 0;
  std::uint64_t best_step = 0;
  std::uint64_t progress_step = 0;  ///< when the stall rule last saw progress
  std::uint64_t review_step = 0;
  std::uint64_t settling_from = 0;  ///< zero until the equations prove inconsistent

  double seconds = 0;
  double best_loss = none;
  double progress_loss = none;
  double review_residual = none;
  double average_residual = none;  ///< when the average last began anew
  double cooling = 1;
  double typical_step = 0;
  double residual_squares = 0;  ///< of the steps since the last review
  double gradient_squares = 0;

  /// Calls `action(name, member)` for each vector and number. The names are the checkpoint format.
  template <class State, class Action>
  static void for_each_member(State& state, Action&& action) {
    action("x", state.x);
    action("average", state.average);
    action("stamps", state.stamps);
    action("direction", state.direction);
    action("best", state.best);
    action("anchor", state.anchor);
    action("drawn", state.drawn);
    action("steps", state.steps);
    action("updates", state.updates);
    action("skipped", state.skipped);
    action("unevaluable", state.unevaluable);
    action("next_mark", state.next_mark);
    action("average_from", state.average_from);
    action("best_step", state.best_step);
    action("progress_step", state.progress_step);
    action("review_step", state.review_step);
    action("settling_from", state.settling_from);
    action("seconds", state.seconds);
    action("best_loss", state.best_loss);
    action("progress_loss", state.progress_loss);
    action("review_residual", state.review_residual);
    action("average_residual", state.average_residual);
    action("cooling", state.cooling);
    action("typical_step", state.typical_step);
    action("residual_squares", state.residual_squares);
    action("gradient_squares", state.gradient_squares);
  }
};

}  // namespace psgd
