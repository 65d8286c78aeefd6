#include "solve/stop_rules.hpp"

#include <cmath>

namespace psgd {
namespace {

double need_delta(const Job& job, const Problem& problem, std::string_view key) {
  if (!problem.noise)
    throw job.error_at(
        key, "this rule needs a noise level above zero; give [noise] delta, sigma or relative");
  return problem.noise->delta;
}

void read_budget(Choices& choices, const Problem& problem, const Pace& pace, StopRules& stop) {
  const Job& job = choices.job;
  const auto limit = [&](double steps, StopReason reason) {
    if (steps >= static_cast<double>(stop.budget)) return;
    stop.budget = static_cast<std::uint64_t>(steps);
    stop.budget_reason = reason;
  };
  if (const auto constant = job.number("stop.a_priori"))
    limit(std::ceil(*constant / need_delta(job, problem, "stop.a_priori")), StopReason::a_priori);
  if (const auto steps = job.number("stop.steps")) limit(*steps, StopReason::steps);
  if (job.given("stop.epochs") || (!job.given("stop.steps") && !job.given("stop.a_priori"))) {
    const double epochs =
        choices.number("stop.epochs", std::max(problem.defaults.epochs, pace.least_epochs));
    limit(std::round(epochs * static_cast<double>(pace.epoch_steps)), StopReason::epochs);
  }
}

void read_discrepancy(Choices& choices, const Problem& problem, const Pace& pace, StopRules& stop) {
  const auto usual = problem.noise && !choices.job.given("stop.a_priori")
                         ? std::optional(StopRules::discrepancy_margin *
                                         problem.noise->misfit_ratio * pace.least_tau)
                         : std::nullopt;
  if (usual && pace.ends_itself) stop.goal = *usual * problem.noise->delta;
  if (const auto tau =
          choices.switchable("stop.discrepancy", pace.ends_itself ? std::nullopt : usual))
    stop.goal = stop.discrepancy = *tau * need_delta(choices.job, problem, "stop.discrepancy");
}

/// What a tolerance is a fraction of: the data's norm, or the first residual where that is zero.
double residual_scale(const Problem& problem, Collective& collective) {
  if (problem.data_norm > 0) return problem.data_norm;
  const Vector x = shared_start(problem, collective);
  return std::sqrt(collective.sum(problem.shard->evaluator()->sweep(x, {}).residual_square));
}

void read_tolerance(Choices& choices, const Problem& problem, bool stops_itself,
                    Collective& collective, StopRules& stop) {
  const double usual = problem.description().rounding_part();
  const bool seeks_exact =
      !problem.noise && !problem.defaults.ends_by_budget && !choices.job.is_off("stop.tolerance");
  const auto tolerance = choices.switchable(
      "stop.tolerance", seeks_exact && stops_itself ? std::optional(usual) : std::nullopt);
  if (!tolerance && !seeks_exact) return;
  const double residual = tolerance.value_or(usual) * residual_scale(problem, collective);
  if (tolerance) stop.tolerance = residual;
  stop.goal = std::max(stop.goal.value_or(0), residual);
}

void read_patience(const Job& job, const Defaults& defaults, const Pace& pace, bool stops_itself,
                   StopRules& stop) {
  const auto epoch = static_cast<double>(pace.epoch_steps);
  if (const auto patience = job.number("stop.patience")) stop.patience = *patience * epoch;
  stop.stalls = stop.patience || (!job.is_off("stop.patience") &&
                                  (stops_itself || (stop.discrepancy && !defaults.ends_by_budget)));

  // The kind's thresholds are for its own method; a slower one would seem to stall at once.
  stop.least_patience = std::max(pace.is_slow ? 50.0 : 0.0, defaults.least_patience) * epoch;
  stop.least_progress = defaults.least_progress * (pace.is_slow ? 0.1 : 1);
}

}  // namespace

StopRules read_stop_rules(Choices& choices, const Problem& problem, const Pace& pace,
                          Collective& collective) {
  const Job& job = choices.job;
  StopRules stop{.has_own_discrepancy = job.given("stop.discrepancy"),
                 .has_own_tolerance = job.given("stop.tolerance"),
                 .has_own_budget = job.given("stop.epochs") || job.given("stop.steps") ||
                                   job.given("stop.a_priori"),
                 .ends_by_algorithm = pace.ends_itself};
  // A budget that the user chose is run in full, unless the noise says to stop sooner.
  const bool stops_itself =
      !problem.defaults.ends_by_budget && !stop.has_own_budget && !pace.ends_itself;
  read_budget(choices, problem, pace, stop);
  read_discrepancy(choices, problem, pace, stop);
  read_tolerance(choices, problem, stops_itself, collective, stop);
  read_patience(job, problem.defaults, pace, stops_itself, stop);
  return stop;
}

}  // namespace psgd
