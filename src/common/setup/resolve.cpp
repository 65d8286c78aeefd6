#include "setup/resolve.hpp"

#include <cmath>
#include <map>

#include "numerics/kernels.hpp"
#include "problem/derivative.hpp"

namespace psgd {
namespace {

/// The whole family is one loop with these choices.
struct Method {
  bool whole;
  bool cyclic;
  bool projective;
  bool skips_within_noise;
};

const std::map<std::string, Method> methods{{"psgd", {false, false, true, true}},
                                            {"plwk", {false, true, true, true}},
                                            {"plw", {true, false, true, true}},
                                            {"sgd", {false, false, false, false}},
                                            {"landweber-kaczmarz", {false, true, false, true}},
                                            {"landweber", {true, false, false, false}}};

const std::map<std::string, Order> orders{{"auto", Order::shuffle},
                                          {"shuffle", Order::shuffle},
                                          {"uniform", Order::uniform},
                                          {"cyclic", Order::cyclic},
                                          {"norm", Order::norm}};

class Resolver {
 public:
  Resolver(Job& job, Problem& problem, std::optional<double> delta, Collective& collective,
           Settings& settings)
      : job_(job),
        problem_(problem),
        defaults_(problem.description.defaults),
        delta_(delta),
        collective_(collective),
        settings_(settings),
        name_(job.text_or("method.name", defaults_.method)),
        method_(methods.at(name_)),
        is_tuned_(name_ == "psgd") {
    double values = 0;
    for (std::size_t i = 0; i < problem.size(); ++i)
      values += static_cast<double>(problem.values_in(i));
    has_rough_noise_ =
        delta && !method_.whole &&
        collective.sum(values) < 16 * static_cast<double>(problem.description.equations);
  }

  void resolve() {
    settings_.whole = method_.whole;
    settings_.conjugate = name_ == "plw" && defaults_.conjugate;
    settings_.seed = *job_.count("method.seed");
    settings_.bounds = defaults_.bounds;
    settings_.block_size = problem_.description.block_size;
    settings_.epoch_steps = method_.whole ? 1 : problem_.description.equations;
    settings_.history_every = job_.number("output.history_every");
    settings_.whole_delta = std::sqrt(collective_.sum(squared_norm(view_of(problem_.deltas))));
    settings_.plain_delta = delta_.value_or(0);
    resolve_rule();
    resolve_order();
    resolve_parallel();
    resolve_budget();
    resolve_goals();
  }

 private:
  double landweber_step() {
    const Vector x = leaders_start(problem_, collective_);
    double square = 0;
    if (method_.whole) {
      square = whole_norm_square(problem_, x, collective_);
    } else if (problem_.description.defaults.norm_sampling_is_exact) {
      for (const double own : problem_.squared_norms()) square = std::max(square, own);
    } else {
      // Among many equations a sample finds nearly the largest, and the step is safe up to twice
      // that.
      const std::size_t stride = std::max<std::size_t>(1, problem_.description.equations / 128);
      for (std::size_t i = 0; i < problem_.size(); i += stride)
        square = std::max(square, equation_norm_square(problem_, i, x));
    }
    square = collective_.max(square);
    return square > 0 ? 1 / square : 1;
  }

  void resolve_rule() {
    StepRule& rule = settings_.rule;
    rule = {.projective = method_.projective,
            .skips_within_noise = method_.skips_within_noise,
            .eta = job_.number_or("method.eta", defaults_.eta),
            .gamma = job_.number("method.gamma").value_or(0)};
    if (method_.projective) {
      rule.theta = job_.number_or("method.theta", has_rough_noise_ ? 0.3 : defaults_.theta);
      if (job_.text("method.theta") == "random") rule.theta.reset();
    } else {
      rule.fixed_step = job_.number_or(
          "method.step", name_ == "sgd" || job_.given("method.step") ? 1 : landweber_step());
    }
    if (const char* key = method_.projective ? "method.step" : "method.theta"; job_.given(key)) {
      problem_.description.notes.push_back(fmt::format("{} has no effect on {}", key, name_));
    }
    rule.max_step =
        job_.switchable_or("method.max_step", is_tuned_ ? defaults_.max_step : std::nullopt)
            .value_or(rule.max_step);
    if (is_tuned_ && !job_.is_off("method.max_step"))
      rule.negligible = defaults_.negligible_residual;
  }

  void resolve_order() {
    const std::string sampling =
        job_.text_or("method.sampling", method_.cyclic ? "cyclic" : "auto");
    settings_.settling_order = settings_.order =
        method_.cyclic && sampling == "auto" ? Order::cyclic : orders.at(sampling);
    const bool may_settle = is_tuned_ && defaults_.least_squares && !delta_;
    const bool settles = may_settle && job_.text_or("method.average", "auto") == "auto" &&
                         !job_.flag("method.average").has_value();
    settings_.average = !settles && job_.flag_or("method.average", is_tuned_ && defaults_.average);
    settings_.average_power = defaults_.average_power;
    if (settles) {
      if (sampling == "auto" && defaults_.norm_sampling_is_exact)
        settings_.settling_order = Order::norm;
      settings_.cooling = sampling == "auto" && !defaults_.norm_sampling_is_exact
                              ? Cooling::by_cap
                              : Cooling::by_theta;
    }
    if (settings_.settling_order != Order::norm || collective_.share.count == 1) return;
    double mean = 0;
    for (const double square : problem_.squared_norms())
      mean += square / static_cast<double>(problem_.size());
    const double largest = collective_.max(mean);
    settings_.shard_weight = largest > 0 ? mean / largest : 1;
  }

  void resolve_parallel() {
    settings_.shard_sizes = collective_.gather(
        collective_.share.is_server() ? std::vector<std::size_t>{} : std::vector{problem_.size()});
    const std::size_t workers = settings_.workers();
    const auto writers = static_cast<double>(
        std::min(defaults_.writers.value_or(workers), problem_.description.equations));
    const std::size_t largest_shard = std::ranges::max(settings_.shard_sizes);
    settings_.local_steps = job_.count_or(
        "parallel.local_steps", std::clamp<std::size_t>(defaults_.local_steps, 1, largest_shard));
    // Under rough noise, updates are averaged. With many equations that would be so smooth a path
    // that it meets the discrepancy too early.
    const double boost =
        std::clamp(static_cast<double>(problem_.description.equations) / 170, 1.0, 3.0);
    const double usual = !method_.projective ? 1 / writers
                         : has_rough_noise_  ? std::min(1.0, boost / writers)
                                             : defaults_.max_merge;
    settings_.max_merge = job_.number_or("parallel.max_merge", usual);
    settings_.lockstep = workers == 1 || *job_.flag("parallel.deterministic");
    settings_.balanced =
        defaults_.balanced || (has_rough_noise_ && defaults_.norm_sampling_is_exact);
  }

  void resolve_budget() {
    StopRules& stop = settings_.stop;
    const auto limit = [&](double steps, StopReason reason) {
      if (steps >= static_cast<double>(stop.budget)) return;
      stop.budget = static_cast<std::uint64_t>(steps);
      stop.budget_reason = reason;
    };
    if (const auto constant = job_.number("stop.a_priori"))
      limit(std::ceil(*constant / need_delta("stop.a_priori")), StopReason::a_priori);
    if (const auto steps = job_.number("stop.steps")) limit(*steps, StopReason::steps);
    if (job_.given("stop.epochs") || (!job_.given("stop.steps") && !job_.given("stop.a_priori"))) {
      const double epochs = job_.number_or(
          "stop.epochs", method_.whole ? std::max(defaults_.epochs, 200.0) : defaults_.epochs);
      limit(std::round(epochs * static_cast<double>(settings_.epoch_steps)), StopReason::epochs);
    }
  }

  void resolve_goals() {
    StopRules& stop = settings_.stop;
    // A budget that the user chose is run in full, unless the noise says to stop sooner.
    const bool stops_itself = !defaults_.ends_by_budget && !job_.given("stop.epochs") &&
                              !job_.given("stop.steps") && !job_.given("stop.a_priori");
    const double eta = settings_.rule.eta;
    const auto usual_tau =
        delta_ && !job_.given("stop.a_priori")
            ? std::optional(1.02 * defaults_.misfit_over_noise * (1 + eta) / (1 - eta))
            : std::nullopt;
    if (const auto tau = job_.switchable_or("stop.discrepancy", usual_tau))
      stop.goal = stop.discrepancy = *tau * need_delta("stop.discrepancy");

    const double usual_tolerance = problem_.description.precision == Precision::f32 ? 1e-5 : 1e-8;
    const bool seeks_exact = !delta_ && !defaults_.ends_by_budget && !job_.is_off("stop.tolerance");
    const auto tolerance = job_.switchable_or("stop.tolerance", seeks_exact && stops_itself
                                                                    ? std::optional(usual_tolerance)
                                                                    : std::nullopt);
    if (tolerance || seeks_exact) {
      const double residual = tolerance.value_or(usual_tolerance) *
                              (settings_.data_norm > 0 ? settings_.data_norm : first_residual());
      if (tolerance) stop.tolerance = residual;
      stop.goal = std::max(stop.goal.value_or(0), residual);
    }

    const auto epoch = static_cast<double>(settings_.epoch_steps);
    if (const auto patience = job_.number("stop.patience")) stop.patience = *patience * epoch;
    stop.stalls =
        stop.patience || (!job_.is_off("stop.patience") &&
                          (stops_itself || (stop.discrepancy && !defaults_.ends_by_budget)));
    const bool is_slower = method_.whole && name_ != defaults_.method;
    stop.least_patience = std::max(is_slower ? 50.0 : 0.0, defaults_.least_patience) * epoch;
    // The kind's threshold is for its own method; a slower one would seem to stall at once.
    stop.least_progress = defaults_.least_progress * (is_slower ? 0.1 : 1);
  }

  double first_residual() {
    return std::sqrt(collective_.sum(problem_.sweep(problem_.start(), {}).residual_square));
  }

  [[nodiscard]] double need_delta(std::string_view key) const {
    if (!delta_)
      throw job_.error_at(
          key, "this rule needs a noise level above zero; give [noise] delta, sigma or relative");
    return *delta_;
  }

  Job& job_;
  Problem& problem_;
  const Defaults& defaults_;
  std::optional<double> delta_;
  Collective& collective_;
  Settings& settings_;
  std::string name_;
  Method method_;
  bool is_tuned_;  ///< the baselines get no cap or average unless the job asks
  /// The noise of an equation of few values often exceeds its δ_i, and then its half-space may
  /// miss the solution.
  bool has_rough_noise_ = false;
};

}  // namespace

void resolve_settings(Job& job, Problem& problem, std::optional<double> delta,
                      Collective& collective, Settings& settings) {
  Resolver(job, problem, delta, collective, settings).resolve();
}

}  // namespace psgd
