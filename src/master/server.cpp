#include "master/server.hpp"

#include <cmath>

#include "method/conjugate.hpp"
#include "numerics/kernels.hpp"

namespace psgd {

Server::Server(Problem& problem, const Settings& settings, View truth, RunState& state,
               Transport& transport, Observer& observer)
    : problem_(problem),
      settings_(settings),
      state_(state),
      observer_(observer),
      pool_(transport, settings.workers()),
      iterate_(state, settings),
      schedule_(state, settings),
      assessor_(problem, settings, truth),
      last_weights_(settings.workers(), std::min(1.0, settings.max_merge)),
      drawn_at_launch_(state.drawn),
      seconds_at_launch_(state.seconds) {
  begin_workers();
}

void Server::begin_workers() {
  schedule_.forget_requests();
  for (std::size_t worker = 0; worker < settings_.workers(); ++worker) {
    pool_.send(worker, {Begin{schedule_.next_draw(worker), state_.settling_from != 0}});
  }
}

StopReason Server::run() {
  try {
    while (!pool_.is_ready()) wait();
    return settings_.whole ? run_whole() : run_batches();
  } catch (const Interruption& interruption) {
    return interruption.reason;
  }
}

void Server::wait() {
  if (!concluding_) {
    state_.seconds = seconds_at_launch_ + clock_.seconds();
    if (const auto reason = observer_.tick(state_)) throw Interruption{*reason};
  }
  auto delivery = pool_.receive();
  if (delivery && !concluding_) take(std::move(*delivery));
}

bool Server::evaluation_is_due() const {
  if (pool_.is_evaluating() || state_.steps < state_.next_mark) return false;
  if (settings_.lockstep || !last_evaluated_) return true;
  return schedule_.all_moved_since(last_evaluated_->drawn,
                                   state_.next_mark - last_evaluated_->step);
}

Evaluate Server::routine_evaluation() const {
  return {.thorough = problem_.description.has_metrics &&
                      (settings_.stop.discrepancy || settings_.stop.tolerance)};
}

StopReason Server::run_batches() {
  while (true) {
    if (auto snapshot = pool_.take_evaluation()) {
      const bool was_settling = state_.settling_from != 0;
      const auto reason = assessor_.assess(*snapshot, state_, iterate_);
      last_evaluated_ = std::move(snapshot);
      if (reason) {
        iterate_.return_to(last_evaluated_->x.values, last_evaluated_->step);
        state_.drawn = last_evaluated_->drawn;
        state_.skipped = last_evaluated_->skipped;
        state_.unevaluable = last_evaluated_->unevaluable;
      }
      last_evaluated_->x = {};
      if (reason) return *reason;
      if (was_settling != (state_.settling_from != 0)) begin_workers();
    }
    if (evaluation_is_due()) begin_evaluation(Payload(iterate_.snapshot()), routine_evaluation());
    if (state_.steps >= settings_.stop.budget && !pool_.is_evaluating())
      return settings_.stop.budget_reason;
    if (state_.steps < settings_.stop.budget) hand_out();
    wait();
  }
}

void Server::hand_out() {
  if (settings_.lockstep && (pool_.is_evaluating() || schedule_.outstanding() > 0)) return;
  // In a run's first moments, who gets a core matters more than who is fast.
  constexpr double first_moments = 0.1;
  const bool hold_leaders =
      settings_.balanced || state_.settling_from != 0 || pool_.seconds() < first_moments;
  std::vector<bool> owed(settings_.workers());
  for (std::size_t worker = 0; worker < owed.size(); ++worker)
    owed[worker] = schedule_.owes_update(worker);
  for (const auto& batch :
       settings_.lockstep ? schedule_.next_round() : schedule_.next_batches(hold_leaders)) {
    const Assign assign{.first_draw = batch.first_draw,
                        .count = batch.count,
                        .version = state_.updates,
                        .pending_weight = owed[batch.worker] ? last_weights_[batch.worker] : 0,
                        .cooling = state_.cooling,
                        .typical_step = state_.typical_step};
    pool_.send(batch.worker, {assign, Payload(pack(state_.x, batch.region))});
  }
}

void Server::take(Delivery delivery) {
  if (auto* request = std::get_if<Request>(&delivery.message.header)) {
    // One from before the order of the equations changed is followed by another.
    if (request->settling == (state_.settling_from != 0))
      schedule_.note_request(delivery.worker, std::move(request->region));
    return;
  }
  if (!settings_.lockstep) return merge(delivery.worker, delivery.message);
  round_steps_ += std::get<Update>(delivery.message.header).count;
  round_.emplace(delivery.worker, std::move(delivery.message));
  if (round_steps_ < schedule_.outstanding()) return;
  for (const auto& [worker, message] : std::exchange(round_, {})) merge(worker, message);
  round_steps_ = 0;
}

void Server::merge(std::size_t worker, const Message& message) {
  const auto& update = std::get<Update>(message.header);
  const View d = message.payload.values;
  const std::uint64_t staleness = state_.updates - update.version;
  double t = 0;
  if (update.scale != 0) {
    // A limit below 1 stands in for the guarantee, and is safe only at the usual staleness.
    const double lateness =
        static_cast<double>(staleness + 1) / static_cast<double>(settings_.workers());
    const double most =
        settings_.max_merge / (settings_.max_merge < 1 ? std::max(1.0, lateness) : 1);
    t = settings_.rule.projective
            ? update.half_space.weight(update.scale * iterate_.dot_with(d, update.region), most)
            : settings_.max_merge;
    if (t > 0) iterate_.add(t * update.scale, d, update.region);
    last_weights_[worker] = t;
  }
  state_.steps += update.count;
  state_.drawn[worker] += update.count;
  ++state_.updates;
  state_.skipped += update.tally.skipped;
  state_.unevaluable += update.tally.unevaluable;
  state_.residual_squares += update.tally.residual_squares;
  state_.gradient_squares += update.tally.gradient_squares;

  WorkerRecord& record = pool_.records[worker];
  ++record.updates;
  record.staleness += staleness;
  record.busy_seconds += update.busy_seconds;
  const auto count = static_cast<double>(update.count);
  observer_.merged({worker + 1, update.first_equation, update.count,
                    std::sqrt(update.tally.residual_squares / count), update.tally.lengths / count,
                    staleness, t},
                   state_);
}

StopReason Server::run_whole() {
  // The pass for the gradient also gives the residual, which is often all that is needed.
  const bool pass_suffices = !problem_.description.has_metrics && !settings_.average;
  while (true) {
    const Snapshot pass = evaluate(Payload(state_.x), {.with_gradient = true});
    if (state_.steps >= state_.next_mark ||
        (pass_suffices && settings_.stop.met_by(assessor_.judged_residual(pass.total)))) {
      const auto reason =
          pass_suffices
              ? assessor_.assess(pass, state_, iterate_)
              : assessor_.assess(evaluate(Payload(iterate_.snapshot()), routine_evaluation()),
                                 state_, iterate_);
      if (reason) return *reason;
    }
    if (state_.steps >= settings_.stop.budget) return settings_.stop.budget_reason;
    take_whole_step(pass);
  }
}

void Server::take_whole_step(const Snapshot& pass) {
  if (!std::isfinite(squared_norm(pass.gradient))) {
    throw solver_error(
        "the gradient at step {} is infinite or not a number; psgd_mpi check tests the model's "
        "derivative",
        state_.steps);
  }
  // Steps must not cease in a weighted norm while the plain residual is still above its noise.
  const Measurement& total = pass.total;
  const double weight = std::sqrt(total.weighted_square / std::max(total.residual_square, 1e-300));
  double delta = std::min(settings_.whole_delta, settings_.plain_delta * weight);
  View direction = pass.gradient;
  StepRule rule = settings_.rule;
  if (settings_.conjugate) {
    conjugate_direction(state_, pass.gradient);
    delta = reachable_level(state_, std::sqrt(total.weighted_square), delta);
    direction = state_.direction;
    rule.max_step = std::min(rule.max_step, trusted_step(state_));
  }
  Stepper stepper(rule, {&delta, 1}, Random(settings_.seed, Purpose::theta), state_.steps);
  const double length = stepper.length(0, total.weighted_square, squared_norm(direction));
  if (length != 0) iterate_.add(-length, direction, {{0, state_.x.size()}});
  ++state_.steps;
  ++state_.updates;
  state_.skipped += stepper.tally.skipped;
  for (WorkerRecord& record : pool_.records) ++record.steps;
  observer_.merged({0, 0, 1, std::sqrt(pass.total.weighted_square), length, 0, 1}, state_);
}

void Server::begin_evaluation(Payload x, Evaluate order) {
  pool_.begin_evaluation({.x = std::move(x),
                          .step = state_.steps,
                          .seconds = seconds_at_launch_ + clock_.seconds(),
                          .drawn = state_.drawn,
                          .skipped = state_.skipped,
                          .unevaluable = state_.unevaluable},
                         order);
}

Snapshot Server::evaluate(Payload x, Evaluate order) {
  while (!pool_.is_ready() || (pool_.is_evaluating() && !pool_.take_evaluation())) wait();
  begin_evaluation(std::move(x), order);
  while (true) {
    if (auto snapshot = pool_.take_evaluation()) return std::move(*snapshot);
    wait();
  }
}

Outcome Server::conclude() {
  concluding_ = true;
  Snapshot last = evaluate(Payload(iterate_.snapshot()), {.thorough = true});
  Metrics row = assessor_.row_of(last, state_);

  // The last row is made from all equations, and is no part of a longer run's history.
  RunState ending{.history = state_.history, .best_loss = state_.best_loss};
  if (!ending.history.empty() && ending.history["step"].back() == row["step"]) {
    row["seconds"] = ending.history["seconds"].back();
    for (auto& column : ending.history) column.second.pop_back();
  }
  Assessor::record(row, last, ending);
  if (ending.best.empty() && !state_.best.empty()) {
    last = evaluate(Payload(state_.best), {.thorough = true});
    last.step = state_.best_step;
    row = assessor_.row_of(last, state_);
  }

  Outcome outcome{.x = last.x,
                  .step = last.step,
                  .total = last.total,
                  .metrics = row,
                  .history = std::move(ending.history),
                  .workers = pool_.records,
                  .seconds = clock_.seconds(),
                  .idle_seconds = pool_.idle_seconds()};
  if (settings_.stop.goal)
    outcome.goal_met = assessor_.judged_residual(last.total) <= *settings_.stop.goal;
  for (std::size_t worker = 0; worker < settings_.workers() && !settings_.whole; ++worker) {
    outcome.workers[worker].steps = state_.drawn[worker] - drawn_at_launch_[worker];
  }
  state_.seconds = seconds_at_launch_ + outcome.seconds;
  return outcome;
}

}  // namespace psgd
