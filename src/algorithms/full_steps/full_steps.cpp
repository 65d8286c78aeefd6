#include "full_steps/full_steps.hpp"

#include <cmath>

#include "full_steps/conjugate.hpp"
#include "numerics/kernels.hpp"
#include "passes/gradient_pass.hpp"
#include "problem/derivative.hpp"
#include "stepping/iterate.hpp"
#include "stepping/step_options.hpp"

namespace psgd {
namespace {

struct FullOptions {
  StepRule rule;
  std::uint64_t seed = 0;
  bool average = false;
  bool conjugate = false;
  bool is_slow = false;
  double weighted_delta = 0;  ///< the norm of all the noise, in the weighted norm
};

class FullSteps final : public Algorithm {
 public:
  FullSteps(const ServerContext& server, const FullOptions& options)
      : Algorithm(server),
        options_(options),
        iterate_(state_, problem_.description(), problem_.defaults.average_power),
        pass_(dispatcher_, settings_.workers()) {}

  void exchange_state(StateArchive& archive) override {
    iterate_.exchange_state(archive);
    conjugate_.exchange_state(archive);
  }

  void begin() override {
    if (options_.average && !iterate_.has_average()) iterate_.restart_average();
    pass_.begin(Payload(state_.x));
  }

  void hand_out() override {
    if (!pass_.is_complete() || dispatcher_.is_evaluating()) return;
    take_step();
    pass_.begin(Payload(state_.x));
  }

  void merge(std::size_t worker, const Reply& reply, const Payload& payload) override {
    pass_.merge(worker, reply, payload);
  }

  [[nodiscard]] bool can_pause() const override { return pass_.is_complete(); }
  [[nodiscard]] const Measurement* measurement() const override {
    return pass_.is_complete() && !iterate_.has_average() ? &pass_.total : nullptr;
  }
  [[nodiscard]] Payload estimate() const override {
    return measurement() != nullptr ? pass_.x : Payload(iterate_.estimate());
  }
  void return_to_snapshot() override {
    if (iterate_.has_average()) iterate_.restart_average();
  }

 private:
  /// Steps must not cease in a weighted norm while the plain residual is still above its noise.
  [[nodiscard]] double noise_level() const {
    if (!problem_.noise) return 0;
    const Measurement& total = pass_.total;
    const double weight =
        std::sqrt(total.weighted_square / std::max(total.residual_square, 1e-300));
    return std::min(options_.weighted_delta, problem_.noise->delta * weight);
  }

  void take_step() {
    if (!std::isfinite(squared_norm(pass_.gradient))) {
      throw solver_error(
          "the gradient at step {} is infinite or not a number; psgd_mpi check tests the model's "
          "derivative",
          state_.done.steps);
    }
    const double square = pass_.total.weighted_square;
    double level = noise_level();
    View direction = pass_.gradient;
    StepRule rule = options_.rule;
    if (options_.conjugate) {
      conjugate_.turn(pass_.gradient);
      level = conjugate_.reachable_level(state_, std::sqrt(square), level);
      direction = conjugate_.direction();
      rule.max_step = std::min(rule.max_step, conjugate_.trusted_step(state_.x));
    }
    Stepper stepper(rule, {&level, 1}, Random(options_.seed, Purpose::theta), state_.done.steps);
    const double length = stepper.length(0, square, squared_norm(direction));
    if (length != 0) iterate_.add(-length, direction, {{0, state_.x.size()}});
    dispatcher_.count({.done = {.steps = 1, .skipped = stepper.tally.skipped},
                       .residual = std::sqrt(square),
                       .step = length});
  }

  const FullOptions& options_;
  Iterate iterate_;
  ConjugateSteps conjugate_;
  GradientPass pass_;
};

class FullPlan final : public Plan {
 public:
  FullPlan(const Planning& planning, const StepStyle& style) {
    const Problem& problem = planning.problem;
    Collective& collective = planning.collective;
    const auto automatic_step = [&] {
      const Vector x = shared_start(problem, collective);
      return landweber_step(whole_norm_square(*problem.shard->evaluator(), x, collective),
                            collective);
    };
    options_ = {
        .rule = read_step_rule(planning, style, problem.defaults.theta, automatic_step),
        .seed = *planning.choices.job.count("method.seed"),
        .average = planning.choices.flag("method.average", false),
        .conjugate = style.length == StepLength::projective && problem.defaults.conjugate,
        .is_slow = style.name != problem.defaults.method,
        .weighted_delta = std::sqrt(collective.sum(squared_norm(view_of(problem.noise_levels()))))};
  }

  [[nodiscard]] Pace pace() const override {
    Pace own = pace_of(options_.rule);
    own.least_epochs = 200;  // an epoch is a single step
    own.is_slow = options_.is_slow;
    if (options_.average) own.server_copies += 4;
    return own;
  }
  [[nodiscard]] std::unique_ptr<Algorithm> algorithm(const ServerContext& server) const override {
    return std::make_unique<FullSteps>(server, options_);
  }
  [[nodiscard]] std::unique_ptr<TaskRunner> runner(Workspace& workspace) const override {
    return gradient_runner(workspace);
  }

 private:
  FullOptions options_;
};

Method method_of(const StepStyle& style) {
  return {style.name, step_options(), [style](const Planning& planning) {
            return std::make_unique<FullPlan>(planning, style);
          }};
}

}  // namespace

Method plw_method() { return method_of({.name = "plw"}); }

Method landweber_method() {
  return method_of({.name = "landweber", .length = StepLength::fixed, .skips_within_noise = false});
}

}  // namespace psgd
