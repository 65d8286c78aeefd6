#include "master/monitor.hpp"

#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {
namespace {

void append(const Metrics& row, History& history) {
  for (const auto& [name, value] : row) history[name].push_back(value);
}

}  // namespace

double Monitor::judged_residual(const Measurement& total) const {
  const auto equations = static_cast<double>(problem_.description().equations);
  return std::sqrt(total.residual_square * equations /
                   (equations - static_cast<double>(total.unevaluable)));
}

void Monitor::require_sound(const Snapshot& snapshot) const {
  const Counters& done = state_.done;
  const bool no_step =
      done.unevaluable >= done.steps &&
      done.steps >= std::clamp<std::uint64_t>(settings_.stop.budget, 1, settings_.epoch_steps);
  if (snapshot.total.unevaluable == problem_.description().equations || no_step) {
    throw solver_error(
        "no equation can be evaluated at step {}; choose another problem.start, or bounds "
        "that keep x where the model is defined",
        snapshot.done.steps);
  }
  const double residual = std::sqrt(snapshot.total.residual_square);
  const auto earlier = state_.history.find("residual");
  const double first = earlier == state_.history.end() ? residual : earlier->second.front();
  constexpr double hopeless = 1e8;
  if (!std::isfinite(residual) || residual > hopeless * std::max(first, problem_.data_norm)) {
    throw solver_error("the run diverged: by step {} the residual grew from {:.3g} to {:.3g}; {}",
                       snapshot.done.steps, first, residual, settings_.divergence_remedy);
  }
}

Metrics Monitor::row_of(const Snapshot& snapshot) const {
  require_sound(snapshot);
  Metrics row = problem_.presenter->metrics(snapshot.total);
  row["step"] = static_cast<double>(snapshot.done.steps);
  row["seconds"] = snapshot.seconds;
  row["residual"] = std::sqrt(snapshot.total.residual_square);
  if (!problem_.truth.empty()) {
    const Payload result = problem_.result(snapshot.x, snapshot.total);
    const double size = squared_norm(problem_.truth);
    row["error"] =
        std::sqrt(squared_distance(result.values, problem_.truth) / (size > 0 ? size : 1));
  }
  return row;
}

bool Monitor::prefers_best(const Metrics& row) const {
  return row.contains(selection_metric) && row.at(selection_metric) > state_.best.loss;
}

std::optional<StopReason> Monitor::assess(const Snapshot& snapshot) {
  const Metrics row = row_of(snapshot);
  const std::uint64_t step = snapshot.done.steps;
  append(row, state_.history);
  if (row.contains(selection_metric) && !prefers_best(row)) {
    state_.best = {row.at(selection_metric), step};
    state_.best_x = Vector::copy_of(snapshot.x.values);
    best_total_ = snapshot.total;
  }
  state_.next_mark = settings_.mark_after(step);
  const double residual = judged_residual(snapshot.total);
  if (const auto met = settings_.stop.met_by(residual)) return met;
  // Near the noise level the residual itself hardly falls, however well the run goes.
  const double delta = problem_.noise ? problem_.noise->delta : 0;
  const double excess = std::sqrt(std::max(0.0, (residual - delta) * (residual + delta)));
  const double loss = row.contains(selection_metric) ? row.at(selection_metric) : excess;
  if (settings_.stop.has_stalled(state_.progress, step, loss)) return StopReason::stalled;
  return std::nullopt;
}

History Monitor::ending_with(Metrics row) const {
  History history = state_.history;
  if (!history.empty() && history["step"].back() == row["step"]) {
    row["seconds"] = history["seconds"].back();
    for (auto& column : history) column.second.pop_back();
  }
  append(row, history);
  return history;
}

}  // namespace psgd
