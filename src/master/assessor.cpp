#include "master/assessor.hpp"

#include <cmath>

#include "method/least_squares.hpp"
#include "numerics/kernels.hpp"

namespace psgd {

double Assessor::judged_residual(const Measurement& total) const {
  const auto equations = static_cast<double>(problem_.description.equations);
  return std::sqrt(total.residual_square * equations /
                   (equations - static_cast<double>(total.unevaluable)));
}

Metrics Assessor::row_of(const Snapshot& snapshot, const RunState& state) {
  const bool no_step =
      state.unevaluable >= state.steps &&
      state.steps >= std::clamp<std::uint64_t>(settings_.stop.budget, 1, settings_.epoch_steps);
  if (snapshot.total.unevaluable == problem_.description.equations || no_step) {
    throw solver_error(
        "no equation can be evaluated at step {}; choose another problem.start, or bounds "
        "that keep x where the model is defined",
        snapshot.step);
  }
  Metrics row = problem_.metrics(snapshot.total);
  const double residual = std::sqrt(snapshot.total.residual_square);
  const auto earlier = state.history.find("residual");
  const double first = earlier == state.history.end() ? residual : earlier->second.front();
  constexpr double hopeless = 1e8;
  if (!std::isfinite(residual) || residual > hopeless * std::max(first, settings_.data_norm)) {
    throw solver_error(
        "the run diverged: by step {} the residual grew from {:.3g} to {:.3g}; lower method.{}",
        snapshot.step, first, residual,
        settings_.rule.projective ? "theta or set method.max_step" : "step");
  }
  row["step"] = static_cast<double>(snapshot.step);
  row["seconds"] = snapshot.seconds;
  row["residual"] = residual;
  if (truth_.size != 0) {
    const auto shown = problem_.present(snapshot.x.values);
    const double size = squared_norm(truth_);
    row["error"] = std::sqrt(squared_distance(shown ? shown->view() : snapshot.x.values, truth_) /
                             (size > 0 ? size : 1));
  }
  return row;
}

void Assessor::record(const Metrics& row, const Snapshot& snapshot, RunState& state) {
  for (const auto& [name, value] : row) state.history[name].push_back(value);
  const auto loss = row.find(selection_metric);
  if (loss == row.end() || loss->second > state.best_loss) return;
  state.best_loss = loss->second;
  state.best_step = snapshot.step;
  state.best = Vector::copy_of(snapshot.x.values);
}

std::optional<StopReason> Assessor::assess(const Snapshot& snapshot, RunState& state,
                                           Iterate& iterate) {
  const Metrics row = row_of(snapshot, state);
  record(row, snapshot, state);
  state.next_mark = settings_.mark_after(snapshot.step);
  const double residual = judged_residual(snapshot.total);
  if (const auto met = settings_.stop.met_by(residual)) return met;
  // Near the noise level the residual itself hardly falls, however well the run goes.
  const double excess = std::sqrt(
      std::max(0.0, (residual - settings_.plain_delta) * (residual + settings_.plain_delta)));
  const double loss = row.contains(selection_metric) ? row.at(selection_metric) : excess;
  bool stalled = settings_.stop.has_stalled(state, snapshot.step, loss);
  if (settings_.cooling != Cooling::none) {
    const bool at_rest =
        review_least_squares(state, iterate, settings_, snapshot.x.values, residual);
    if (!settings_.stop.patience) stalled = at_rest && settings_.stop.stalls;
  }
  return stalled ? std::optional(StopReason::stalled) : std::nullopt;
}

}  // namespace psgd
