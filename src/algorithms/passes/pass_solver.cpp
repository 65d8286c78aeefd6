#include "passes/pass_solver.hpp"

#include <cmath>

#include "numerics/kernels.hpp"
#include "protocol/encoding.hpp"
#include "protocol/in_order.hpp"

namespace psgd {
namespace {

/// Sends a solver's passes to the workers, and adds up their answers. A pass counts as an epoch.
class PassAlgorithm final : public Stage {
 public:
  PassAlgorithm(const ServerContext& server, const PassPlan& plan)
      : Stage(server), fit_(server, plan.options), solver_(plan.style.solver(fit_)) {}

  void exchange_state(StateArchive& archive) override {
    solver_->exchange_state(archive);
    archive("residuals", residuals_);
    archive("has_residuals", has_residuals_);
    archive("measured", measured_squares_);
    if (archive.is_loading()) recall_measurement();
  }

  // The first pass usually measures the start too, and so saves an evaluation.
  void begin() override {
    if (state_.history.empty() && has_budget() && !problem_.defaults.has_metrics) send();
  }

  void hand_out() override {
    if (dispatcher_.is_evaluating() || is_waiting()) return;
    if (sums_) {
      take();
      if (state_.done.steps >= state_.next_mark) return;
    }
    if (has_budget() && !is_complete() && !handover()) send();
  }

  void merge(std::size_t worker, const Reply& reply, const Payload& payload) override {
    answers_.add(worker, {decode<Measurement>(reply.body), payload},
                 [&](std::size_t sender, const Answer& answer) { add(sender, answer); });
    if (is_waiting()) return;
    if (!state_.history.empty()) return take();
    if (measures_x()) known_ = sums_->total;
  }

  [[nodiscard]] bool can_pause() const override { return !is_waiting(); }
  [[nodiscard]] const Measurement* measurement() const override {
    return known_ && !problem_.defaults.has_metrics ? &*known_ : nullptr;
  }

  // The solver applies the other rules itself, to the residual that it minimises.
  std::optional<StopReason> review(const Snapshot& /*snapshot*/,
                                   std::optional<StopReason> by_rules) override {
    const bool is_impatient = by_rules == StopReason::stalled && settings_.stop.patience;
    return is_impatient && !solver_->ending() ? by_rules : std::nullopt;
  }

  [[nodiscard]] std::optional<Ending> ending() const override {
    return is_complete() || !has_budget() ? solver_->ending() : std::nullopt;
  }
  [[nodiscard]] std::optional<std::string> handover() const override { return solver_->handover(); }

  void describe(Facts& facts) const override { solver_->describe(facts); }
  void attach(Attachments& attachments) const override {
    solver_->attach(attachments);
    if (!residuals_.empty())
      attachments.arrays["fit/residuals"] = {{residuals_.size() / 2, 2}, residuals_};
  }

 private:
  struct Answer {
    Measurement total;
    Payload values;
  };

  /// A plot of the residuals says nothing about another loss.
  [[nodiscard]] bool is_complete() const {
    return has_residuals_ || (problem_.defaults.has_convex_loss && solver_->ending());
  }
  [[nodiscard]] bool has_budget() const { return state_.done.steps < settings_.stop.budget; }
  [[nodiscard]] bool is_waiting() const { return sums_ && answers_.taken() < settings_.workers(); }

  void send() {
    PassSolver::Query query =
        solver_->ending() ? PassSolver::Query{{Pass::Kind::residuals}, fit_.x()} : solver_->next();
    pass_ = std::move(query.pass);
    at_ = Payload(converted(view_of(query.at), state_.x.precision()));
    answers_ = {};
    const bool is_factor = pass_.kind == Pass::Kind::factor;
    sums_.emplace(Sums{.vector = VectorXd::Zero(fit_.unknowns),
                       .factor = Triangle(is_factor ? state_.x.size() : 0)});
    for (std::size_t worker = 0; worker < settings_.workers(); ++worker)
      dispatcher_.send(worker, {encode(pass_)}, at_.part(dispatcher_.footprint(worker)));
  }

  void add(std::size_t worker, const Answer& answer) {
    sums_->total.add(answer.total);
    const View values = answer.values.values;
    if (pass_.kind == Pass::Kind::factor) return sums_->factor.add_packed(values);
    if (values.size == 0) return;
    for_each_range(dispatcher_.footprint(worker), [&](Range at, Range part) {
      values[part].visit([&](auto terms) {
        double* sums = sums_->vector.data() + at.begin;
        for (std::size_t k = 0; k < terms.size(); ++k) sums[k] += terms[k];
      });
    });
  }

  [[nodiscard]] bool measures_x() const {
    return (pass_.kind == Pass::Kind::gradient || pass_.kind == Pass::Kind::factor) &&
           pass_.probe.empty() && std::isfinite(sums_->total.residual_square) &&
           squared_distance(at_.values, state_.x) == 0;
  }

  void take() {
    if (pass_.kind == Pass::Kind::residuals) {
      residuals_ = Vector::copy_of(view_of(std::exchange(sums_, std::nullopt)->total.samples));
      has_residuals_ = true;
      return;
    }
    const Vector before = state_.x;
    const Measurement total = sums_->total;
    solver_->take(std::move(*sums_));
    if (measures_x()) {
      measured_squares_ = {total.residual_square, total.weighted_square,
                           static_cast<double>(total.unevaluable)};
    } else if (squared_distance(before, state_.x) != 0) {
      measured_squares_.clear();
    }
    sums_.reset();
    recall_measurement();
    const std::uint64_t steps =
        std::min(settings_.epoch_steps, settings_.stop.budget - state_.done.steps);
    const std::uint64_t left_out = known_ ? std::min(steps, known_->unevaluable) : 0;
    dispatcher_.count({.done = {steps, left_out, left_out},
                       .residual = std::sqrt(total.weighted_square / fit_.options.values)});
  }

  void recall_measurement() {
    known_.reset();
    if (const std::vector<double>& own = measured_squares_; !own.empty()) {
      known_ = {own[0], own[1], static_cast<std::uint64_t>(own[2])};
    } else if (const auto square = solver_->expected_square();
               square && !fit_.options.is_weighted()) {
      known_ = {.residual_square = *square, .weighted_square = *square, .is_partial = true};
    }
  }

  Fit fit_;
  std::unique_ptr<PassSolver> solver_;

  Pass pass_;
  Payload at_;
  InOrder<Answer> answers_;
  std::optional<Sums> sums_;  ///< from sending a pass until the solver has taken it

  std::vector<double> measured_squares_;  ///< of a pass at x, if there was one
  std::optional<Measurement> known_;
  Vector residuals_;
  bool has_residuals_ = false;
};

}  // namespace

PassPlan::PassPlan(const Planning& planning, PassStyle own)
    : style(std::move(own)),
      options(planning, style.name, style.needs_matrix),
      description_(planning.problem.description()) {
  if (style.require != nullptr) style.require(planning);
}

Pace PassPlan::pace() const {
  return {.epoch_steps = description_.equations,
          .estimates_noise = style.estimates_noise,
          .server_copies = style.server_copies,
          .divergence_remedy = "test the model with psgd_mpi check, or choose another start"};
}

std::unique_ptr<Stage> PassPlan::stage(const ServerContext& server) const {
  return std::make_unique<PassAlgorithm>(server, *this);
}

Method method_of(const PassStyle& style) {
  return {style.name, {}, [style](const Planning& planning) {
            return std::make_unique<PassPlan>(planning, style);
          }};
}

}  // namespace psgd
