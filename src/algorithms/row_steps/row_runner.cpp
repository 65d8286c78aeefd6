#include "row_steps/row_runner.hpp"

#include <cmath>

#include "numerics/kernels.hpp"
#include "protocol/encoding.hpp"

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

}  // namespace

RowRunner::RowRunner(Workspace& workspace, const RowOptions& options)
    : workspace_(workspace),
      shard_(*workspace.problem.shard),
      options_(options),
      sampler_(shard_.groups(), Random(options.seed, Purpose::sampling, workspace.index)) {}

void RowRunner::run(const Task& task, const Payload& payload, Outbox& outbox) {
  const auto order = decode<RowTask>(task.body);
  if (const auto* assign = std::get_if<Assign>(&order)) return run_batch(*assign, payload, outbox);
  begin(std::get<Begin>(order), outbox);
}

void RowRunner::begin(const Begin& order_to_begin, Outbox& outbox) {
  if (shard_.size() == 0) return;

  if (options_.order == Order::norm)
    sampler_.set_weights(workspace_.evaluator->squared_norms(workspace_.problem.start()));
  request(order_to_begin.first_draw, outbox);
}

void RowRunner::request(std::uint64_t first_draw, Outbox& outbox) {
  next_equations_ = sampler_.draw(options_.order, first_draw, options_.local_steps);
  next_region_ = shard_.region_of(next_equations_);
  outbox.send({Reply{encode<RowReply>(Request{next_region_})}});
}

StepRule RowRunner::rule(double scale) const {
  StepRule own = options_.rule;
  own.theta_scale = scale * options_.shard_weight;
  own.max_step *= scale;
  own.relaxations = options_.relaxations;
  return own;
}

Payload RowRunner::start_of_batch(const Assign& assign, const Payload& received,
                                  const Region& region) {
  Vector& x = workspace_.x;
  unpack(received.values, region, x);
  if (assign.pending_weight == 0 || last_update_.scale == 0) return received;
  for_each_range(last_update_.region, [&](Range at, Range part) {
    add_scaled_clipped(assign.pending_weight * last_update_.scale, last_update_.values.values[part],
                       x[at], shard_.description.bounds);
  });
  return Payload(pack(x, region));
}

Vector RowRunner::step(const Assign& assign, std::span<const std::size_t> equations, Update& update,
                       Outbox& outbox) {
  Evaluator& evaluator = *workspace_.evaluator;
  Stepper stepper(rule(assign.scale), workspace_.problem.noise_levels(),
                  Random(options_.seed, Purpose::theta, workspace_.index), assign.first_draw);
  Vector gradient;
  std::size_t first = 0;
  for (const std::size_t end : part_ends(equations.size(), !options_.lockstep)) {
    if (!options_.lockstep && end == equations.size())
      request(assign.first_draw + assign.count, outbox);
    auto some = equations.subspan(first, end - first);
    first = end;
    if (assign.holds_out) {
      kept_.assign(some.begin(), some.end());
      stepper.tally.skipped +=
          std::erase_if(kept_, [&](std::size_t i) { return workspace_.problem.held_out[i]; });
      some = kept_;
    }
    if (options_.local_steps == 1 && !some.empty()) {
      const auto found = evaluator.find_step(stepper, some.front(), workspace_.x, update.region);
      update.scale = -found.length;
      if (found.length != 0) gradient = pack(found.gradient, update.region);
    } else {
      evaluator.take_steps(stepper, some, workspace_.x, shard_.description.bounds);
    }
    outbox.after_steps(some.size());
  }
  update.tally = stepper.tally;
  return gradient;
}

void RowRunner::run_batch(const Assign& assign, const Payload& received, Outbox& outbox) {
  const std::vector<std::size_t> drawn = std::move(next_equations_);
  const std::span equations(drawn.data(), assign.count);
  Update update{.region = std::move(next_region_),
                .count = assign.count,
                .version = assign.version,
                .first_equation = shard_.id(equations.front())};
  const Payload start = start_of_batch(assign, received, update.region);
  Vector values = step(assign, equations, update, outbox);
  if (update.tally.skipped == update.count) {
    update.scale = 0;
  } else {
    if (values.empty()) values = displacement(workspace_.x, start.values, update.region);
    const double square = update.scale * update.scale * squared_norm(values);
    if (!std::isfinite(square)) throw NotFinite{equations.back()};
    update.half_space = HalfSpace::from_path(
        update.scale * dot_over(update.region, start.values, values), square, update.tally.gain);
  }
  const Payload payload(std::move(values));
  if (!options_.lockstep) last_update_ = {update.region, update.scale, payload};
  outbox.send({Reply{encode<RowReply>(std::move(update))}, payload});
  if (options_.lockstep) request(assign.first_draw + assign.count, outbox);
}

}  // namespace psgd
