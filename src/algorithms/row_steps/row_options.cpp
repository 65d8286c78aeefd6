#include "row_steps/row_options.hpp"

#include <array>
#include <map>

#include "problem/derivative.hpp"
#include "row_steps/methods.hpp"

namespace psgd {
namespace {

/// The noise of an equation of few values often exceeds its δ_i, and then its half-space may miss
/// the solution.
bool has_short_noisy_equations(const Planning& planning) {
  const Shard& shard = *planning.problem.shard;
  if (!planning.problem.noise) return false;
  return planning.collective.sum(static_cast<double>(shard.values())) <
         long_equation_values * static_cast<double>(shard.description.equations);
}

/// The largest ‖F_i'‖² of this shard, at the start.
double largest_norm_square(const Planning& planning) {
  const Problem& problem = planning.problem;
  const Vector x = shared_start(problem, planning.collective);
  const auto evaluator = problem.shard->evaluator();
  double largest = 0;
  if (problem.defaults.matrix_entries) {
    for (const double square : evaluator->squared_norms(x)) largest = std::max(largest, square);
    return largest;
  }
  // Among many equations a sample finds nearly the largest, and the step is safe up to twice that.
  const std::size_t stride = std::max<std::size_t>(1, problem.description().equations / 128);
  for (std::size_t i = 0; i < problem.shard->size(); i += stride)
    largest = std::max(largest, equation_norm_square(*evaluator, i, x));
  return largest;
}

double shard_weight(const Planning& planning) {
  const Shard& shard = *planning.problem.shard;
  double mean = 0;
  if (shard.size() > 0) {
    for (const double square : shard.evaluator()->squared_norms(planning.problem.start()))
      mean += square / static_cast<double>(shard.size());
  }
  const double largest = planning.collective.max(mean);
  return largest > 0 ? mean / largest : 1;
}

void read_order(const Planning& planning, const RowStyle& style, RowOptions& options) {
  static const std::map<std::string, Order> orders{{"shuffle", Order::shuffle},
                                                   {"uniform", Order::uniform},
                                                   {"cyclic", Order::cyclic},
                                                   {"norm", Order::norm}};
  Choices& choices = planning.choices;
  const Defaults& defaults = planning.problem.defaults;
  const std::string sampling = choices.text("method.sampling", style.is_cyclic ? "cyclic" : "auto");
  options.order =
      sampling != "auto" ? orders.at(sampling) : (style.is_cyclic ? Order::cyclic : Order::shuffle);
  options.average = choices.flag("method.average", style.step.is_tuned && defaults.average);
  if (options.order == Order::norm && planning.shard_sizes.size() > 1)
    options.shard_weight = shard_weight(planning);
}

/// An equation with a small ‖F_i'‖ / δ_i holds little but noise, and a projection onto it divides
/// that by the small norm. So below the mean, θ falls with the square of that ratio: such equations
/// then take the steps of Landweber's method, which weighs each by what it tells.
std::vector<double> relaxations_of_weak_equations(const Planning& planning) {
  const Problem& problem = planning.problem;
  const Shard& shard = *problem.shard;
  const std::span levels = problem.noise_levels();
  std::vector<double> strengths =
      shard.evaluator()->squared_norms(shared_start(problem, planning.collective));
  std::array<double, 2> sum_and_count{};
  for (std::size_t i = 0; i < strengths.size(); ++i) {
    strengths[i] = levels[i] > 0 ? strengths[i] / (levels[i] * levels[i]) : 0;
    sum_and_count[0] += strengths[i];
    sum_and_count[1] += strengths[i] > 0 ? 1 : 0;
  }
  planning.collective.reduce(sum_and_count);
  // Exact equations need no safeguard, and a model's derivative may be zero only at the start.
  for (std::size_t i = 0; i < strengths.size(); ++i) {
    const bool is_exempt =
        levels[i] == 0 || (strengths[i] == 0 && !problem.defaults.matrix_entries);
    strengths[i] =
        is_exempt
            ? 1
            : std::min(1.0, strengths[i] * sum_and_count[1] / std::max(sum_and_count[0], 1e-300));
  }
  return strengths;
}

void read_safeguard(const Planning& planning, const RowStyle& style, RowOptions& options) {
  const Problem& problem = planning.problem;
  if (!problem.noise || !problem.defaults.is_fit() || !options.rule.projective) return;
  const bool usual = style.step.is_tuned && !planning.choices.job.is_off("method.max_step") &&
                     options.order != Order::norm;
  if (planning.choices.flag("method.safeguard", usual)) {
    options.relaxations = relaxations_of_weak_equations(planning);
  } else {
    options.regularises =
        options.rule.gamma > 0 || options.order == Order::norm || options.rule.max_step < infinity;
  }
}

void read_merging(const Planning& planning, bool is_short_and_noisy, RowOptions& options) {
  Choices& choices = planning.choices;
  const Defaults& defaults = planning.problem.defaults;
  const std::size_t equations = planning.problem.description().equations;
  const std::size_t workers = planning.shard_sizes.size();
  const auto writers = static_cast<double>(std::min(defaults.writers.value_or(workers), equations));
  options.local_steps = choices.count(
      "parallel.local_steps",
      std::clamp<std::size_t>(defaults.local_steps, 1, std::ranges::max(planning.shard_sizes)));
  // Without a half-space that is sure to hold the solution, the workers' updates are averaged.
  const double usual =
      !options.rule.projective || is_short_and_noisy ? 1 / writers : defaults.max_merge;
  options.max_merge = choices.number("parallel.max_merge", usual);
  const auto stepping = static_cast<std::size_t>(
      std::ranges::count_if(planning.shard_sizes, [](std::size_t size) { return size > 0; }));
  if (defaults.at_once || choices.job.given("parallel.at_once"))
    options.at_once = choices.count("parallel.at_once", defaults.at_once.value_or(workers));
  options.crowd = static_cast<double>(std::min(options.at_once, stepping));
  if (options.at_once >= stepping) options.at_once = SIZE_MAX;
  if (defaults.at_once || choices.job.given("parallel.momentum"))
    options.momentum = choices.number("parallel.momentum", defaults.momentum);
  if (options.momentum > 0 && planning.problem.description().has_bounds()) options.momentum = 0;
  options.lockstep =
      stepping == 1 || options.at_once == 1 || *choices.job.flag("parallel.deterministic");
  options.balanced = defaults.balanced || (is_short_and_noisy && defaults.matrix_entries);
}

}  // namespace

std::vector<Option> row_options() {
  using namespace form;
  std::vector<Option> options = step_options();
  // clang-format off
  options.insert(options.end(), {
    {"method.sampling", 0, {"auto", "uniform", "shuffle", "cyclic", "norm"}, limits::any, "(auto; cyclic for the cyclic methods)", "The order of the equations within a shard. `auto` shuffles, unless the method is cyclic."},
    {"method.safeguard", flag, {}, limits::any, "(under psgd true, unless `max_step = false`)", "For `linear` and `plugin` with a noise level: shorten the steps on equations that hold little but noise."},
    {"parallel.local_steps", integer, {}, {.low = 1, .high = 1e8}, "(set by the kind)", "Steps a message."},
    {"parallel.max_merge", number, {}, {.low = 0, .high = 2, .excludes_low = true}, "(1, or near 1 / workers where the merge has no guarantee)", "The largest weight t of an update."},
    {"parallel.at_once", integer, {}, limits::dimension, "(all; for a network, as many as its rows can keep busy)", "So many workers step at a time, and they take turns."},
    {"parallel.momentum", number, {}, limits::below_one, "(0; for a network, 1 − 1 / `at_once`)", "The part of its last moves that the server repeats in each round of updates."},
    {"parallel.deterministic", flag, {}, limits::any, "false", "Merge in a fixed order, so that a run with many workers repeats bit for bit."},
  });
  // clang-format on
  return options;
}

RowOptions read_row_options(const Planning& planning, const RowStyle& style) {
  const bool is_short_and_noisy = has_short_noisy_equations(planning);
  const auto automatic_step = [&] {
    return style.fixed_step ? *style.fixed_step
                            : landweber_step(largest_norm_square(planning), planning.collective);
  };
  const double theta = is_short_and_noisy ? 0.3 : planning.problem.defaults.theta;
  RowOptions options{.rule = read_step_rule(planning, style.step, theta, automatic_step),
                     .seed = *planning.choices.job.count("method.seed")};
  read_order(planning, style, options);
  read_safeguard(planning, style, options);
  read_merging(planning, is_short_and_noisy, options);
  return options;
}

}  // namespace psgd
