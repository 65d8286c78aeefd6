#include "solve/verdict.hpp"

#include "base/text.hpp"

namespace psgd {
namespace {

using enum Verdict;

class Judge {
 public:
  Judge(const Setup& setup, StopReason reason, const Outcome& outcome)
      : problem_(setup.problem),
        stop_(setup.settings.stop),
        pace_(setup.plan->pace()),
        is_named_(problem_.defaults.is_fit() && setup.method != "auto"),
        reason_(reason),
        outcome_(outcome),
        residual_(outcome.judged_residual) {}

  [[nodiscard]] Ending ending() const {
    if (is_interruption(reason_)) return as(unfinished, "");
    if (problem_.doubt) return as(doubtful, *problem_.doubt);
    if (outcome_.returns_start) return at_start();
    if (reason_ == StopReason::converged && outcome_.ending && outcome_.ending->verdict == solved)
      return at_convergence(outcome_.ending->evidence);
    if (outcome_.ending) return *outcome_.ending;
    if (stop_.goal && residual_ <= *stop_.goal) return at_goal();
    if (problem_.defaults.ends_by_budget || reason_ == StopReason::a_priori)
      return as(approximate, stop_.goal ? shortfall() : "");
    return reason_ == StopReason::stalled ? at_stall() : at_budget();
  }

 private:
  [[nodiscard]] Ending as(Verdict verdict, std::string evidence) const {
    return {reason_, verdict, std::move(evidence)};
  }

  [[nodiscard]] std::string goal() const {
    return fmt::format(
        "{} {:.4g}", problem_.noise ? "the noise level tau*delta =" : "the tolerance", *stop_.goal);
  }
  [[nodiscard]] std::string shortfall() const {
    if (!stop_.goal) return fmt::format("the residual is {:.4g}", residual_);
    return fmt::format("the goal is not met, as the residual {:.4g} is above {}", residual_,
                       goal());
  }
  [[nodiscard]] bool is_modest() const {
    return residual_ <=
           std::max(StopRules::modest_excess * (problem_.noise ? stop_.goal.value_or(0) : 0),
                    problem_.defaults.modest_misfit * problem_.data_norm);
  }

  [[nodiscard]] std::string remedies() const {
    if (is_named_)
      return "this method may be too slow here, or no x fits the data; method.name = \"auto\" "
             "finds a least-squares solution";
    if (!problem_.usual_causes.empty()) return problem_.usual_causes;
    if (problem_.noise)
      return "the noise may exceed the level, or the model does not describe the data; check both";
    return problem_.defaults.is_fit()
               ? "the system may be ill-posed; give its noise level in [noise], or set "
                 "noise.estimate = true"
               : "the data may be noisy, or the model does not describe it; check it, or give a "
                 "noise level";
  }

  [[nodiscard]] Ending at_start() const {
    const std::string fact = problem_.unchanged
                                 ? "the steps did not improve on the input, which is returned"
                                 : "the steps did not improve on the start, which is returned";
    if (stop_.has_own_budget && reason_ == stop_.budget_reason) return as(unfinished, fact);
    if (reason_ == StopReason::discrepancy)
      return as(approximate,
                "at this noise level no step was called for, so the input is returned as it is");
    return as(doubtful, fact +
                            "; the steps may be too long, or the model does not describe the "
                            "data; test it with psgd_mpi check");
  }

  [[nodiscard]] Ending at_goal() const {
    const std::string fact =
        fmt::format("the goal is met, as the residual {:.4g} is within {}", residual_, goal());
    if (!problem_.noise || pace_.regularises) return as(solved, fact);
    return as(approximate, fact +
                               ", but without method.safeguard weak equations may have put their "
                               "noise into x");
  }

  /// A penalty leaves a little more than the noise in the residual, and so does a rough level.
  [[nodiscard]] Ending at_convergence(const std::string& fact) const {
    constexpr double usual_excess = 1.1;
    if (stop_.goal && residual_ <= (problem_.noise ? usual_excess : 1) * *stop_.goal)
      return as(solved, fmt::format("{}, and the residual {:.4g} is {} {}", fact, residual_,
                                    residual_ <= *stop_.goal ? "within" : "close to", goal()));
    if (!problem_.noise)
      return as(approximate, fact + "; no noise level is known by which to judge its residual");
    const std::string gap = fmt::format("the residual {:.4g} is above {}", residual_, goal());
    if (is_modest())
      return as(
          approximate,
          fmt::format("{}; {}, which is usual where the model has an error of its own", fact, gap));
    return as(doubtful,
              fmt::format("{}, but {}: {}, and any bound or prior.weight", fact, gap, remedies()));
  }

  [[nodiscard]] Ending at_stall() const {
    if (is_modest())
      return as(approximate,
                shortfall() + ", which is usual where the model has an error of its own");
    if (stop_.patience) return as(unfinished, shortfall() + ", so the run has not converged");
    return as(doubtful, fmt::format("{}, and no longer falls: {}", shortfall(), remedies()));
  }

  [[nodiscard]] Ending at_budget() const {
    if (stop_.has_own_budget) return as(unfinished, shortfall() + ", so the run has not converged");
    return as(doubtful,
              fmt::format("{}, and the default budget is used up: raise stop.epochs. Or {}",
                          shortfall(), remedies()));
  }

  const Problem& problem_;
  const StopRules& stop_;
  Pace pace_;
  bool is_named_;
  StopReason reason_;
  const Outcome& outcome_;
  double residual_;
};

}  // namespace

Ending judge(const Setup& setup, StopReason reason, const Outcome& outcome) {
  Ending ending = Judge(setup, reason, outcome).ending();
  const std::uint64_t left_out = outcome.returned.total.unevaluable;
  if (left_out == 0 || ending.verdict != solved) return ending;
  ending.verdict = approximate;
  ending.evidence +=
      fmt::format(", but {} cannot be evaluated there", counted(left_out, "equation"));
  return ending;
}

}  // namespace psgd
