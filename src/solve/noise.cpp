#include "solve/noise.hpp"

#include <cmath>

#include "arrays/array_source.hpp"
#include "base/text.hpp"
#include "numerics/kernels.hpp"
#include "problem/simulate.hpp"

namespace psgd {
namespace {

/// One level for each local equation, if the job or the kind gives them so.
std::optional<std::vector<double>> levels_by_equation(const Job& job, const Draft& draft,
                                                      bool from_kind, Collective& collective) {
  const Shard& shard = *draft.problem.shard;
  std::vector<double> own(shard.size());
  if (from_kind) {
    bool all_known = true;
    for (std::size_t i = 0; i < own.size() && all_known; ++i) {
      const auto level = draft.own_delta(i);
      all_known = level.has_value();
      own[i] = level.value_or(0);
    }
    return collective.max(all_known ? 0 : 1) == 0 ? std::optional(own) : std::nullopt;
  }
  if (!job.given("noise.delta") || job.number("noise.delta")) return std::nullopt;
  const std::size_t equations = shard.description.equations;
  const auto source = job.source("noise.delta");
  const std::vector<double> all =
      source ? read_list(*source, equations, "equation") : job.numbers("noise.delta");
  if (all.size() != equations)
    throw job.error_at("noise.delta", fmt::format("it lists {} levels, but there are {} equations",
                                                  all.size(), equations));
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (shard.id(i) >= equations)
      throw job.error_at("noise.delta",
                         "a level for each row does not go with held-out rows; give one level");
    own[i] = all[shard.id(i)];
    if (own[i] < 0)
      throw job.error_at(
          "noise.delta",
          fmt::format("the level at index {} (from 0) is negative; correct it", shard.id(i)));
  }
  return own;
}

/// The keys of `[noise]` that give or ask for a level; there may be only one.
std::vector<std::string> noise_keys(const Job& job) {
  std::vector<std::string> given;
  for (const char* key : {"noise.delta", "noise.sigma", "noise.relative", "noise.estimate"}) {
    if (job.given(key) && !job.is_off(key)) given.emplace_back(key);
  }
  if (given.size() > 1)
    throw job.error_at(given[1], "the job has " + listed(given) + "; keep one of them");
  return given;
}

/// `root` is that of the number of values.
Noise estimated_noise(Draft::Misfit misfit, double root, Problem& problem) {
  Noise noise{.delta = misfit.noise * root};
  if (noise.delta > 0) noise.misfit_ratio = std::hypot(1, misfit.model / misfit.noise);
  problem.notes.push_back(
      fmt::format("estimated noise: sigma {:.3g}, {:.2g}% of the data", misfit.noise,
                  problem.data_norm > 0 ? 100 * noise.delta / problem.data_norm : 0));
  return noise;
}

}  // namespace

double simulate_data(Choices& choices, Draft& draft, Collective& collective) {
  const double relative = choices.number("simulate.noise", 0);
  set_exact_data(draft, draft.description.extended(draft.problem.truth));
  const double delta = relative * data_norm(*draft.problem.shard, collective);
  add_noise(draft, delta, choices.count("simulate.seed", 0), collective);
  draft.problem.notes.push_back(
      fmt::format("the data is synthetic: made from the truth, with {:g}% noise", 100 * relative));
  return delta;
}

void assign_noise(Choices& choices, Draft& draft, std::optional<double> simulated,
                  std::optional<PriorTraits> prior, Collective& collective) {
  const Job& job = choices.job;
  Problem& problem = draft.problem;
  const std::size_t equations = problem.shard->size();
  const bool is_given = !noise_keys(job).empty();
  const bool is_open = !is_given && !simulated && !job.is_off("noise.estimate");

  double own_values = 0;
  for (std::size_t i = 0; i < equations; ++i) own_values += draft.used_values(i);
  const double root = std::sqrt(collective.sum(own_values));
  const auto levels = levels_by_equation(job, draft, is_open, collective);
  Noise noise{.delta = is_given ? 0 : simulated.value_or(0)};
  const auto misfit = !levels && (is_open || job.flag("noise.estimate") == true)
                          ? draft.estimate_misfit(collective)
                          : std::nullopt;
  if (levels) {
    noise.delta = std::sqrt(collective.sum(squared_norm(view_of(*levels))));
  } else if (misfit) {
    choices.flag("noise.estimate", true);
    noise = estimated_noise(*misfit, root, problem);
  } else if (is_given) {
    noise.delta = job.number("noise.delta").value_or(0) +
                  root * job.number("noise.sigma").value_or(0) +
                  problem.data_norm * job.number("noise.relative").value_or(0);
  }
  if (problem.stack && job.number("noise.delta"))
    noise.delta *= std::sqrt(problem.stack->pilot_share());
  if (problem.lessons) noise = {problem.lessons->sigma * root, problem.lessons->misfit_ratio};
  if (noise.delta > 0) {
    problem.noise = noise;
  } else if (job.flag("noise.estimate") == true && !misfit) {
    problem.noise_claim = Problem::Claim::to_estimate;
  } else if (is_given || levels || simulated) {
    problem.noise_claim = Problem::Claim::exact;
  }
  draft.tune(prior, collective);
  if (!problem.noise) return;
  problem.facts["delta"] = noise.delta;
  problem.facts["sigma"] = noise.delta / root;
  for (std::size_t i = 0; i < equations; ++i) {
    const double sigma =
        levels ? (*levels)[i] / std::sqrt(std::max(1.0, draft.used_values(i))) : noise.delta / root;
    problem.noise->levels.push_back(sigma * std::sqrt(draft.weight_trace(i)));
  }
}

}  // namespace psgd
