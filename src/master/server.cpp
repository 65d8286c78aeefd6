#include "master/server.hpp"

#include <cmath>

namespace psgd {

Server::Server(const Problem& problem, const Settings& settings, const Plan& plan, RunState& state,
               StateGroup saved, WorkerPool& pool, Hooks hooks)
    : problem_(problem),
      settings_(settings),
      state_(state),
      pool_(pool),
      hooks_(std::move(hooks)),
      monitor_(problem, settings, state),
      algorithm_(plan.algorithm({problem, settings, state, *this})),
      records_(settings.workers()),
      seconds_at_launch_(state.seconds) {
  StateArchive archive(saved, StateArchive::Direction::load);
  algorithm_->exchange_state(archive);
}

StateGroup Server::algorithm_state() const {
  StateGroup group;
  StateArchive archive(group, StateArchive::Direction::save);
  algorithm_->exchange_state(archive);
  return group;
}

StopReason Server::run() {
  clock_.restart();
  for (; !pool_.is_ready(); pool_.receive()) {
    if (const auto interruption = tick()) return *interruption;
  }
  algorithm_->begin();
  while (true) {
    while (auto total = next_evaluation()) {
      if (const auto reason = review(std::move(*total))) return *reason;
    }
    // Steps without an overdue worker would spend the budget on a part of the data.
    if (has_budget() && !pool_.has_overdue()) algorithm_->hand_out();
    if (const auto ending = algorithm_->ending()) return ending->reason;
    if (evaluation_is_due()) continue;
    if (!has_budget() && can_pause()) return settings_.stop.budget_reason;
    if (const auto interruption = tick()) return *interruption;
    if (const auto delivery = pool_.receive()) {
      const Message& message = delivery->message;
      algorithm_->merge(delivery->worker, std::get<Reply>(message.header), message.payload);
    }
  }
}

std::optional<StopReason> Server::tick() {
  state_.seconds = seconds_at_launch_ + clock_.seconds();
  return hooks_.tick();
}

void Server::send(std::size_t worker, Task task, Payload payload) {
  pool_.send(worker, {std::move(task), std::move(payload)});
}

void Server::count(const MergedUpdate& update) {
  state_.done.steps += update.done.steps;
  state_.done.skipped += update.done.skipped;
  state_.done.unevaluable += update.done.unevaluable;
  ++state_.updates;
  const std::span all(records_);
  for (WorkerRecord& record : update.worker ? all.subspan(*update.worker, 1) : all) {
    record.steps += update.done.steps;
    record.staleness += update.staleness;
    ++record.updates;
  }
  hooks_.merged(update);
}

bool Server::evaluation_is_due() const {
  // A measurement that came free is not left for the next mark if it ends the run.
  const Measurement* known = algorithm_->measurement();
  const auto steps = state_.history.find("step");
  const bool is_news = known != nullptr && steps != state_.history.end() &&
                       steps->second.back() != static_cast<double>(state_.done.steps) &&
                       settings_.stop.met_by(monitor_.judged_residual(*known));
  return (state_.done.steps >= state_.next_mark || is_news) && can_pause() && !algorithm_->ending();
}

Snapshot Server::take_snapshot() const {
  return {algorithm_->estimate(), state_.done, seconds_at_launch_ + clock_.seconds(), {}};
}

std::optional<Measurement> Server::next_evaluation() {
  if (!evaluation_is_due()) return pool_.take_evaluation();
  evaluating_ = take_snapshot();
  records_at_snapshot_ = records_;
  algorithm_->note_snapshot();
  if (const Measurement* known = algorithm_->measurement()) return *known;
  // A rule on the residual needs all of it. The last evaluation is thorough too, so that the result
  // needs no other, unless its row would then differ from that of a longer run.
  const StopRules& stop = settings_.stop;
  const bool is_last = !has_budget() && !problem_.description().samples_residual;
  pool_.begin_evaluation(evaluating_.x, {.thorough = stop.discrepancy || stop.tolerance || is_last,
                                         .tolerant = algorithm_->expects_failures()});
  return std::nullopt;
}

std::optional<StopReason> Server::review(Measurement total) {
  Snapshot snapshot = std::exchange(evaluating_, {});
  snapshot.total = std::move(total);
  if (algorithm_->recovers_from(snapshot)) return std::nullopt;

  const auto reason = algorithm_->review(snapshot, monitor_.assess(snapshot));
  if (reason) {
    // Workers went on during the evaluation, but the rule was met at its snapshot.
    copy(snapshot.x.values, state_.x);
    state_.done = snapshot.done;
    records_ = records_at_snapshot_;
    algorithm_->return_to_snapshot();
  }
  if (reason || snapshot.done.steps >= settings_.stop.budget) final_ = std::move(snapshot);
  return reason;
}

void Server::complete(Snapshot& snapshot, const Measurement* known) {
  if (known != nullptr && !known->is_partial) {
    snapshot.total = *known;
    return;
  }
  while (!pool_.is_ready() || (pool_.is_evaluating() && !pool_.take_evaluation())) pool_.receive();
  pool_.begin_evaluation(snapshot.x, {.thorough = true});
  std::optional<Measurement> total;
  while (!(total = pool_.take_evaluation())) pool_.receive();
  snapshot.total = std::move(*total);
}

std::optional<Snapshot> Server::better_start(const Snapshot& last) {
  const bool has_moved = last.done.steps > last.done.skipped;
  const auto residuals = state_.history.find("residual");
  // The first row may come from a sample of the equations.
  const double margin = problem_.description().samples_residual ? 0.9 : 1;
  const double residual = std::sqrt(last.total.residual_square);
  const bool is_beyond_doubt = problem_.unchanged
                                   ? has_moved && residual <= settings_.stop.goal.value_or(0)
                                   : last.done.steps == 0 || residuals == state_.history.end() ||
                                         residual <= margin * residuals->second.front();
  // A penalty gives up some of the fit on purpose.
  const auto ending = algorithm_->ending();
  if (is_beyond_doubt || (ending && ending->reason == StopReason::converged)) return std::nullopt;
  Snapshot start{.x = Payload(problem_.unchanged ? problem_.unchanged() : problem_.start())};
  complete(start, nullptr);
  if (!has_moved && problem_.unchanged) return start;
  const bool is_better = start.total.residual_square < last.total.residual_square &&
                         start.total.weighted_square < last.total.weighted_square &&
                         start.total.unevaluable <= last.total.unevaluable;
  return is_better ? std::optional(std::move(start)) : std::nullopt;
}

Outcome Server::conclude() {
  evaluating_ = {};
  Snapshot last = final_ ? *final_ : take_snapshot();
  complete(last, final_ ? &final_->total : algorithm_->measurement());
  Outcome outcome{
      .metrics = monitor_.row_of(last), .steps = state_.done.steps, .workers = records_};
  outcome.ending = algorithm_->ending();
  outcome.lessons = algorithm_->lessons();
  outcome.history = monitor_.ending_with(outcome.metrics);
  if (monitor_.prefers_best(outcome.metrics)) {
    last.x = Payload(state_.best_x);
    last.done.steps = state_.best.step;
    complete(last, monitor_.best_total() ? &*monitor_.best_total() : nullptr);
    outcome.metrics = monitor_.row_of(last);
    outcome.returns_start = last.done.steps == 0;
  } else if (auto start =
                 outcome.metrics.contains(selection_metric) ? std::nullopt : better_start(last)) {
    last = std::move(*start);
    outcome.metrics = monitor_.row_of(last);
    outcome.returns_start = true;
  }
  if (!outcome.returns_start) algorithm_->attach(outcome.attachments);
  outcome.judged_residual = monitor_.judged_residual(last.total);
  outcome.returned = std::move(last);
  outcome.seconds = clock_.seconds();
  outcome.idle_seconds = pool_.idle_seconds();
  state_.seconds = seconds_at_launch_ + outcome.seconds;

  return outcome;
}

}  // namespace psgd
