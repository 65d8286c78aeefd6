#include "stepping/step_options.hpp"

namespace psgd {

std::vector<Option> step_options() {
  using namespace form;
  using namespace limits;
  // clang-format off
  return {
    {"method.eta", number, {}, below_one, "(0, or the kind's)", "The tangential cone constant η."},
    {"method.theta", number, {"random"}, {.low = 0, .high = 2, .excludes_low = true, .excludes_high = true}, "(1, or the prior's; 0.3 for noisy equations of under 16 values)", "The relaxation θ; `random` draws it from (0, 2) at each step."},
    {"method.gamma", number, {}, positive, "", "Step only where the gradient's norm exceeds γ δ_i."},
    {"method.step", number, {}, positive, "(1 for sgd, else 1 / C²)", "The step of the fixed-step methods."},
    {"method.max_step", number | off, {}, positive, "(under psgd the kind's, else none)", "A cap on θλ."},
    {"method.average", flag, {"auto"}, any, "(under psgd the kind's, else false)", "Return a weighted average of the iterates. `auto` leaves it to the method."},
  };
  // clang-format on
}

StepRule read_step_rule(const Planning& planning, const StepStyle& style, double automatic_theta,
                        const std::function<double()>& automatic_step) {
  Choices& choices = planning.choices;
  const Job& job = choices.job;
  const Defaults& defaults = planning.problem.defaults;
  StepRule rule{.projective = style.length == StepLength::projective,
                .skips_within_noise = style.skips_within_noise,
                .eta = choices.number("method.eta", defaults.eta),
                .gamma = job.number("method.gamma").value_or(0)};
  if (rule.projective) {
    rule.theta = choices.number("method.theta", automatic_theta);
    if (job.text("method.theta") == "random") rule.theta.reset();
  } else {
    rule.fixed_step =
        choices.number("method.step", job.number("method.step") ? 1 : automatic_step());
  }
  if (const char* unused = rule.projective ? "method.step" : "method.theta"; job.given(unused))
    planning.notes.push_back(fmt::format("{} has no effect on {}", unused, style.name));
  rule.max_step =
      choices.switchable("method.max_step", style.is_tuned ? defaults.max_step : std::nullopt)
          .value_or(rule.max_step);
  if (style.is_tuned && !job.is_off("method.max_step")) {
    rule.negligible = defaults.negligible_residual;
    rule.thinning = defaults.thinning;
  }
  return rule;
}

Pace pace_of(const StepRule& rule) {
  return {.least_tau = (1 + rule.eta) / (1 - rule.eta),
          .divergence_remedy =
              rule.projective ? "lower method.theta or set method.max_step" : "lower method.step"};
}

double landweber_step(double norm_square, Collective& collective) {
  const double largest = collective.max(norm_square);
  return largest > 0 ? 1 / largest : 1;
}

}  // namespace psgd
