#include "row_steps/row_options.hpp"

#include <map>

#include "problem/derivative.hpp"

namespace psgd {
namespace {

/// The noise of an equation of few values often exceeds its δ_i, and then its half-space may miss
/// the solution.
bool has_short_noisy_equations(const Planning& planning) {
  const Shard& shard = *planning.problem.shard;
  if (!planning.problem.noise) return false;
  double values = 0;
  for (std::size_t i = 0; i < shard.size(); ++i) values += static_cast<double>(shard.values_in(i));
  return planning.collective.sum(values) < 16 * static_cast<double>(shard.description.equations);
}

/// The largest ‖F_i'‖² of this shard, at the start.
double largest_norm_square(const Planning& planning) {
  const Problem& problem = planning.problem;
  const Vector x = shared_start(problem, planning.collective);
  const auto evaluator = problem.shard->evaluator();
  double largest = 0;
  if (problem.defaults.norm_sampling_is_exact) {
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
  const bool is_open = sampling == "auto";
  options.settling_order = options.order =
      !is_open ? orders.at(sampling) : (style.is_cyclic ? Order::cyclic : Order::shuffle);

  const bool may_settle = style.step.is_tuned && defaults.least_squares && !planning.problem.noise;
  if (may_settle && !choices.job.flag("method.average").has_value()) {
    choices.text("method.average", "auto");
    if (is_open && defaults.norm_sampling_is_exact) options.settling_order = Order::norm;
    options.cooling =
        is_open && !defaults.norm_sampling_is_exact ? Cooling::by_cap : Cooling::by_theta;
  } else {
    options.average = choices.flag("method.average", style.step.is_tuned && defaults.average);
  }
  if (options.settling_order == Order::norm && planning.shard_sizes.size() > 1)
    options.shard_weight = shard_weight(planning);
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
  // Updates from short noisy equations are averaged. With many equations that would be so smooth a
  // path that it meets the discrepancy too early.
  const double boost = std::clamp(static_cast<double>(equations) / 170, 1.0, 3.0);
  const double usual = !options.rule.projective ? 1 / writers
                       : is_short_and_noisy     ? std::min(1.0, boost / writers)
                                                : defaults.max_merge;
  options.max_merge = choices.number("parallel.max_merge", usual);
  options.lockstep = workers == 1 || *choices.job.flag("parallel.deterministic");
  options.balanced = defaults.balanced || (is_short_and_noisy && defaults.norm_sampling_is_exact);
}

}  // namespace

std::vector<Option> row_options() {
  using namespace form;
  std::vector<Option> options = step_options();
  // clang-format off
  options.insert(options.end(), {
    {"method.sampling", 0, {"auto", "uniform", "shuffle", "cyclic", "norm"}, limits::any, "(auto; cyclic for the cyclic methods)", "The order of the equations within a shard. `auto` shuffles, and turns to `norm` for least squares."},
    {"parallel.local_steps", integer, {}, {.low = 1, .high = 1e8}, "(set by the kind)", "Steps a message."},
    {"parallel.max_merge", number, {}, {.low = 0, .high = 2, .excludes_low = true}, "(1, or near 1 / workers where the merge has no guarantee)", "The largest weight t of an update."},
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
  read_merging(planning, is_short_and_noisy, options);
  return options;
}

}  // namespace psgd
