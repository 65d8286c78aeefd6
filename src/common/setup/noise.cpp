#include "setup/noise.hpp"

#include <cmath>

#include "arrays/array_source.hpp"
#include "base/text.hpp"
#include "numerics/kernels.hpp"
#include "problem/simulate.hpp"

namespace psgd {
namespace {

/// One level for each local equation, if the job or the kind gives them so.
std::optional<std::vector<double>> levels_by_equation(const Job& job, const Problem& problem,
                                                      bool from_kind, Collective& collective) {
  std::vector<double> own(problem.size());
  if (from_kind) {
    bool all_known = true;
    for (std::size_t i = 0; i < own.size() && all_known; ++i) {
      const auto level = problem.own_delta(i);
      all_known = level.has_value();
      own[i] = level.value_or(0);
    }
    return collective.max(all_known ? 0 : 1) == 0 ? std::optional(own) : std::nullopt;
  }
  if (!job.given("noise.delta") || job.number("noise.delta")) return std::nullopt;
  const std::size_t equations = problem.description.equations;
  const auto source = job.source("noise.delta");
  const std::vector<double> all =
      source ? read_list(*source, equations, "equation") : job.numbers("noise.delta");
  if (all.size() != equations)
    throw job.error_at("noise.delta", fmt::format("it lists {} levels, but there are {} equations",
                                                  all.size(), equations));
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (problem.id(i) >= equations)
      throw job.error_at("noise.delta",
                         "a level for each row does not go with held-out rows; give one level");
    own[i] = all[problem.id(i)];
    if (own[i] < 0)
      throw job.error_at(
          "noise.delta",
          fmt::format("the level at index {} (from 0) is negative; correct it", problem.id(i)));
  }
  return own;
}

}  // namespace

double simulate_data(Job& job, Problem& problem, View truth, Collective& collective) {
  const double relative = job.number_or("simulate.noise", 0);
  set_exact_data(problem, truth);
  const double delta = relative * data_norm(problem, collective);
  add_noise(problem, delta, job.count_or("simulate.seed", 0), collective);
  problem.description.notes.push_back(
      fmt::format("the data is synthetic: made from the truth, with {:g}% noise", 100 * relative));
  return delta;
}

std::optional<double> assign_noise(Job& job, Problem& problem, double norm_of_data,
                                   std::optional<double> simulated, Collective& collective) {
  std::vector<std::string> given;
  for (const char* key : {"noise.delta", "noise.sigma", "noise.relative", "noise.estimate"}) {
    if (job.given(key) && !job.is_off(key)) given.emplace_back(key);
  }
  if (given.size() > 1)
    throw job.error_at(given[1], "the job has " + listed(given) + "; keep one of them");
  const bool is_open = given.empty() && !simulated && !job.is_off("noise.estimate");

  double own_values = 0;
  for (std::size_t i = 0; i < problem.size(); ++i) own_values += problem.used_values(i);
  const double root = std::sqrt(collective.sum(own_values));
  const auto levels = levels_by_equation(job, problem, is_open, collective);
  double delta = given.empty() ? simulated.value_or(0) : 0;
  if (levels) {
    delta = std::sqrt(collective.sum(squared_norm(view_of(*levels))));
  } else if (const auto misfit = is_open || job.flag("noise.estimate") == true
                                     ? problem.estimate_misfit(collective)
                                     : std::nullopt) {
    job.flag_or("noise.estimate", true);
    delta = misfit->noise * root;
    if (delta > 0)
      problem.description.defaults.misfit_over_noise = std::hypot(1, misfit->model / misfit->noise);
    problem.description.notes.push_back(
        fmt::format("estimated noise: sigma {:.3g}, {:.2g}% of the data", misfit->noise,
                    norm_of_data > 0 ? 100 * delta / norm_of_data : 0));
  } else if (!given.empty()) {
    delta = job.number("noise.delta").value_or(0) + root * job.number("noise.sigma").value_or(0) +
            norm_of_data * job.number("noise.relative").value_or(0);
  }
  problem.adapt_to_misfit(
      job,
      norm_of_data > 0 ? problem.description.defaults.misfit_over_noise * delta / norm_of_data : 0);
  if (delta == 0) return std::nullopt;
  problem.description.facts["delta"] = delta;
  problem.description.facts["sigma"] = delta / root;
  problem.deltas.resize(problem.size());
  for (std::size_t i = 0; i < problem.size(); ++i) {
    const double sigma =
        levels ? (*levels)[i] / std::sqrt(std::max(1.0, problem.used_values(i))) : delta / root;
    problem.deltas[i] = sigma * std::sqrt(problem.weight_trace(i));
  }
  return delta;
}

}  // namespace psgd
