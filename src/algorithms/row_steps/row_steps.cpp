#include "row_steps/row_steps.hpp"

#include <cmath>

#include "numerics/kernels.hpp"
#include "protocol/encoding.hpp"

namespace psgd {

RowSteps::RowSteps(const ServerContext& server, const RowOptions& options)
    : Algorithm(server),
      options_(options),
      iterate_(state_, problem_.description(), problem_.defaults.average_power),
      last_weights_(settings_.workers(), std::min(1.0, options.max_merge)) {
  if (problem_.defaults.anneals)
    annealing_.emplace(problem_.defaults.stops_early, problem_.holds_out, settings_.epoch_steps);
}

void RowSteps::exchange_state(StateArchive& archive) {
  archive("drawn", drawn_);
  archive("velocity", velocity_);
  iterate_.exchange_state(archive);
  if (annealing_) annealing_->exchange_state(archive);
}

void RowSteps::begin() {
  if (options_.average && !iterate_.has_average()) iterate_.restart_average();
  if (options_.momentum == 0 || velocity_.empty())
    velocity_ = Vector(state_.x.precision(), options_.momentum > 0 ? state_.x.size() : 0);
  schedule_.emplace(drawn_, state_, settings_, options_);

  for (std::size_t worker = 0; worker < settings_.workers(); ++worker) {
    const Begin order{schedule_->next_draw(worker)};
    dispatcher_.send(worker, {encode<RowTask>(order)}, {});
  }
}

void RowSteps::hand_out() {
  if (options_.lockstep && (dispatcher_.is_evaluating() || schedule_->outstanding() > 0)) return;
  if (dispatcher_.is_evaluating() && schedule_->is_far_beyond(snapshot_step_)) return;
  // In a run's first moments, who gets a core matters more than who is fast.
  constexpr double first_moments = 0.1;
  const bool hold_leaders = options_.balanced || dispatcher_.seconds() < first_moments;
  for (const auto& batch :
       options_.lockstep ? schedule_->next_round() : schedule_->next_batches(hold_leaders)) {
    const bool is_update_pending = batch.first_draw > drawn_[batch.worker];
    const Assign assign{.first_draw = batch.first_draw,
                        .count = batch.count,
                        .version = state_.updates,
                        .pending_weight = is_update_pending ? last_weights_[batch.worker] : 0,
                        .scale = annealing_ ? annealing_->scale() : 1,
                        .holds_out = annealing_ && annealing_->holds_out()};
    dispatcher_.send(batch.worker, {encode<RowTask>(assign)}, Payload(ahead(batch.region)));
  }
}

Vector RowSteps::ahead(const Region& region) const {
  Vector values = pack(state_.x, region);
  if (velocity_.empty()) return values;
  for_each_range(region, [&](Range at, Range part) {
    add_scaled(options_.momentum, velocity_[at], values[part]);
  });
  return values;
}

// Nesterov's momentum over a round of updates, taken a part at a time. Averaging keeps the
// directions stable that each batch fits at once, and this wins back the speed in all others.
void RowSteps::add_with_momentum(double weight, View d, const Region& region) {
  scale(velocity_, std::pow(options_.momentum, 1 / options_.crowd));
  for_each_range(region, [&](Range at, Range part) { add_scaled(weight, d[part], velocity_[at]); });
  iterate_.add(weight, d, region);
  iterate_.add(options_.momentum / options_.crowd, velocity_, {{0, velocity_.size()}});
}

void RowSteps::merge(std::size_t worker, const Reply& reply, const Payload& payload) {
  auto message = decode<RowReply>(reply.body);
  if (auto* request = std::get_if<Request>(&message))
    return schedule_->note_request(worker, std::move(request->region));
  auto& update = std::get<Update>(message);
  if (!options_.lockstep) return apply(worker, update, payload.values);
  round_steps_ += update.count;
  round_.try_emplace(worker, std::move(update), payload);
  if (round_steps_ < schedule_->outstanding()) return;
  for (const auto& [sender, waiting] : std::exchange(round_, {}))
    apply(sender, waiting.first, waiting.second.values);
  round_steps_ = 0;
}

double RowSteps::weight_of(const Update& update, View d, std::uint64_t staleness) const {
  if (!options_.rule.projective) return options_.max_merge;
  // A limit below 1 is used where no half-space is proven to hold the solution. It was chosen for
  // the usual staleness of one update from each other worker, so a staler update gets less.
  const double lateness = static_cast<double>(staleness + 1) / options_.crowd;
  const double most = options_.max_merge / (options_.max_merge < 1 ? std::max(1.0, lateness) : 1);
  if (!velocity_.empty()) return most;
  return update.half_space.weight(update.scale * dot_over(update.region, state_.x, d), most);
}

void RowSteps::apply(std::size_t worker, const Update& update, View d) {
  const std::uint64_t staleness = state_.updates - update.version;
  double t = 0;
  if (update.scale != 0 && update.version >= first_version_) {
    last_weights_[worker] = t = weight_of(update, d, staleness);
    if (t > 0)
      velocity_.empty() ? iterate_.add(t * update.scale, d, update.region)
                        : add_with_momentum(t * update.scale, d, update.region);
  }
  drawn_[worker] += update.count;

  const auto count = static_cast<double>(update.count);
  dispatcher_.count({.worker = worker,
                     .done = {update.count, update.tally.skipped, update.tally.unevaluable},
                     .equation = update.first_equation,
                     .residual = std::sqrt(update.tally.residual_squares / count),
                     .step = update.tally.lengths / count,
                     .staleness = staleness,
                     .t = t});
}

bool RowSteps::can_pause() const {
  if (options_.lockstep || drawn_at_snapshot_.empty() || state_.done.steps >= settings_.stop.budget)
    return true;
  return schedule_->all_moved_since(drawn_at_snapshot_, state_.next_mark - snapshot_step_);
}

void RowSteps::note_snapshot() {
  drawn_at_snapshot_ = drawn_;
  snapshot_step_ = state_.done.steps;
}

std::optional<StopReason> RowSteps::review(const Snapshot& snapshot,
                                           std::optional<StopReason> by_rules) {
  using enum Annealing::Advice;
  if (by_rules || !annealing_) return by_rules;
  const auto advice = annealing_->review(problem_.presenter->loss(snapshot.total),
                                         snapshot.x.values, snapshot.done.steps, state_.done.steps);
  if (advice == go_on) return std::nullopt;
  if (advice == stop) return StopReason::stalled;
  if (advice == go_back) {
    copy(annealing_->best(), state_.x);
    fill(velocity_, 0);
    first_version_ = ++state_.updates;
  }
  if (iterate_.has_average()) {
    if (advice == shorten) state_.x = iterate_.estimate();
    iterate_.restart_average();
  }
  return std::nullopt;
}

std::optional<Ending> RowSteps::ending() const {
  if (!annealing_ || !annealing_->is_over()) return std::nullopt;
  return Ending{StopReason::stalled, Verdict::approximate,
                problem_.holds_out ? "neither more steps nor shorter ones predict held-out rows "
                                     "better, and the last were taken on all training rows"
                                   : "neither more steps nor shorter ones lower the loss"};
}

std::optional<double> RowSteps::forecast() const {
  return annealing_ && problem_.defaults.stops_early ? annealing_->steps_left(state_.done.steps)
                                                     : Algorithm::forecast();
}

void RowSteps::return_to_snapshot() {
  drawn_ = drawn_at_snapshot_;
  if (iterate_.has_average()) iterate_.restart_average();
}

}  // namespace psgd
