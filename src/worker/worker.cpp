#include "worker/worker.hpp"

#include <cmath>

#include "method/least_squares.hpp"
#include "numerics/kernels.hpp"

namespace psgd {
namespace {

/// Where a batch pauses: early, so that the last update can leave, and near its end, to ask for the
/// next iterate. That one then travels while the worker computes, and is hardly staler for it.
std::vector<std::size_t> part_ends(std::size_t steps, bool overlaps) {
  const std::size_t eighth = ceil_div(steps, 8);
  if (!overlaps || steps == 1) return {steps};
  if (steps < 4) return {steps - 1, steps};
  return {eighth, steps - eighth, steps};
}

Vector displacement(View x, View start, const Region& region) {
  Vector d = Vector::uninitialized(x.precision, start.size);
  for_each_range(region, [&](Range at, Range part) { subtract(x[at], start[part], d[part]); });
  return d;
}

/// Summed range by range as on the server, so that the two agree exactly where x has not moved.
double packed_dot(View a, View b, const Region& region) {
  double sum = 0;
  for_each_range(region, [&](Range /*at*/, Range part) { sum += dot(a[part], b[part]); });
  return sum;
}

}  // namespace

Worker::Worker(Problem& problem, const Settings& settings, std::size_t index)
    : problem_(problem),
      settings_(settings),
      index_(index),
      sampler_(problem.group_ends(), Random(settings.seed, Purpose::sampling, index)) {}

void Worker::handle(const Message& message, Outbox& outbox) {
  if (std::holds_alternative<Shutdown>(message.header)) return outbox.send({Goodbye{}});
  if (failed_) return;
  const auto fail = [&](const Error& error) {
    failed_ = true;
    outbox.send({Failure{error.code, fmt::format("rank {}: {}", index_ + 1, error.what())}});
  };
  try {
    if (const auto* order = std::get_if<Begin>(&message.header)) begin(*order, outbox);
    if (const auto* order = std::get_if<Assign>(&message.header))
      run_batch(*order, message.payload, outbox);
    if (const auto* order = std::get_if<Evaluate>(&message.header))
      evaluate(*order, message.payload.values, outbox);
  } catch (const NotFinite& failure) {
    fail(solver_error(
        "equation {} (counted from 0) gave a value that is infinite or not a number; if the "
        "model is right, the steps were too long: lower method.{}",
        problem_.id(failure.equation),
        settings_.rule.projective ? "theta or set method.max_step" : "step"));
  } catch (const std::exception&) {
    fail(current_error());
  }
}

void Worker::begin(const Begin& order_to_begin, Outbox& outbox) {
  if (x_.empty()) {
    x_ = Vector(problem_.description.precision, problem_.description.unknowns);
    footprint_ = problem_.footprint();
    outbox.send({Ready{footprint_}});
  }
  if (settings_.whole || problem_.size() == 0) return;
  settling_ = order_to_begin.settling;
  if (order() == Order::norm && !sampler_.has_weights())
    sampler_.set_weights(problem_.squared_norms());
  request(order_to_begin.first_draw, outbox);
}

void Worker::request(std::uint64_t first_draw, Outbox& outbox) {
  next_equations_ = sampler_.draw(order(), first_draw, settings_.local_steps);
  next_region_ = problem_.region_of(next_equations_);
  outbox.send({Request{next_region_, settling_}});
}

StepRule Worker::rule_for(const Assign& assign) const {
  StepRule rule =
      settling_ ? cooled(settings_, assign.cooling, assign.typical_step) : settings_.rule;
  if (order() == Order::norm) rule.theta_scale *= settings_.shard_weight;
  return rule;
}

Payload Worker::start_of_batch(const Assign& assign, const Payload& received,
                               const Region& region) {
  unpack(received.values, region, x_);
  if (assign.pending_weight == 0 || last_update_.scale == 0) return received;
  for_each_range(last_update_.region, [&](Range at, Range part) {
    add_scaled_clipped(assign.pending_weight * last_update_.scale, last_update_.values.values[part],
                       x_[at], settings_.bounds);
  });
  return Payload(pack(x_, region));
}

void Worker::run_batch(const Assign& assign, const Payload& received, Outbox& outbox) {
  const Stopwatch clock;
  const std::vector<std::size_t> drawn = std::move(next_equations_);
  const std::span equations(drawn.data(), assign.count);
  Update update{.region = std::move(next_region_),
                .count = assign.count,
                .version = assign.version,
                .first_equation = problem_.id(equations.front())};
  const Payload start = start_of_batch(assign, received, update.region);
  Stepper stepper(rule_for(assign), problem_.deltas, Random(settings_.seed, Purpose::theta, index_),
                  assign.first_draw);

  Vector values;
  std::size_t first = 0;
  for (const std::size_t end : part_ends(equations.size(), !settings_.lockstep)) {
    if (!settings_.lockstep && end == equations.size())
      request(assign.first_draw + assign.count, outbox);
    const auto some = equations.subspan(first, end - first);
    first = end;
    if (settings_.local_steps == 1) {
      const Problem::Step step = problem_.find_step(stepper, some.front(), x_, update.region);
      update.scale = -step.length;
      if (step.length != 0) values = pack(step.gradient, update.region);
    } else {
      problem_.take_steps(stepper, some, x_, settings_.bounds);
    }
    outbox.after_steps(some.size());
  }
  update.tally = stepper.tally;
  if (update.tally.skipped == update.count) {
    update.scale = 0;
  } else {
    if (values.empty()) values = displacement(x_, start.values, update.region);
    const double square = update.scale * update.scale * squared_norm(values);
    if (!std::isfinite(square)) throw NotFinite{equations.back()};
    update.half_space = HalfSpace::from_path(
        update.scale * packed_dot(start.values, values, update.region), square, update.tally.gain);
  }
  update.busy_seconds = clock.seconds();
  const Payload payload(std::move(values));
  if (!settings_.lockstep) last_update_ = {update.region, update.scale, payload};
  outbox.send({std::move(update), payload});
  if (settings_.lockstep) request(assign.first_draw + assign.count, outbox);
}

void Worker::evaluate(const Evaluate& order_to_evaluate, View snapshot, Outbox& outbox) {
  const Stopwatch clock;
  if (snapshot.size != x_.size()) {
    unpack(snapshot, footprint_, x_);
    snapshot = x_;
  }
  Evaluation reply;
  Payload payload;
  if (order_to_evaluate.with_gradient) {
    Vector gradient(x_.precision(), x_.size());
    reply.measurement = problem_.sweep(snapshot, gradient);
    payload = Payload(std::move(gradient)).part(footprint_);
  } else {
    reply.measurement = problem_.measure(snapshot, order_to_evaluate.thorough);
    if (order_to_evaluate.thorough) reply.peak_memory = peak_memory_bytes();
  }
  reply.busy_seconds = clock.seconds();
  outbox.send({std::move(reply), payload});
}

}  // namespace psgd
