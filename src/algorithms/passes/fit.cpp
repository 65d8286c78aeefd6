#include "passes/fit.hpp"

#include <cfloat>
#include <cmath>

namespace psgd {

VectorXd to_eigen(View values) {
  VectorXd result(values.size);
  copy(values, view_of(result));
  return result;
}

void exchange(StateArchive& archive, const std::string& name, VectorXd& field) {
  Vector values = Vector::copy_of(view_of(field));
  archive(name, values);
  if (archive.is_loading()) field = to_eigen(values);
}

FitOptions::FitOptions(const Planning& planning, const std::string& method, bool needs_matrix)
    : seed(*planning.choices.job.count("method.seed")) {
  const Problem& problem = planning.problem;
  const bool minimises_loss = problem.defaults.has_convex_loss && method == "lbfgs";
  if (!(problem.defaults.is_fit() || minimises_loss) ||
      (needs_matrix && !problem.defaults.matrix_entries)) {
    throw planning.choices.job.error_at(
        "method.name", fmt::format("{} is for a matrix{} without a prior; leave the key out",
                                   method, needs_matrix ? "" : " or a plugin,"));
  }
  Collective& collective = planning.collective;
  values = collective.sum(static_cast<double>(problem.shard->values()));
  if (!problem.noise) return;
  const double typical = problem.noise->delta / std::sqrt(values);
  double least = infinity;
  double deviation = 0;
  for (std::size_t i = 0; i < problem.shard->size(); ++i) {
    const double sigma = problem.noise->levels[i] / std::sqrt(problem.shard->values_in(i));
    if (sigma > 0) least = std::min(least, sigma);
    deviation = std::max(deviation, std::abs(sigma / typical - 1));
  }
  if (collective.max(deviation) < 1e-9) return;
  typical_sigma = typical;
  least_sigma = -collective.max(-least);
}

Fit::Fit(const ServerContext& server, const FitOptions& own)
    : problem(server.problem),
      stop(server.settings.stop),
      state(server.state),
      options(own),
      unknowns(static_cast<Eigen::Index>(problem.description().unknowns)),
      is_linear(problem.defaults.matrix_entries.has_value()),
      epsilon(problem.description().precision == Precision::f32 ? FLT_EPSILON : DBL_EPSILON) {
  const Description& description = problem.description();
  if (!description.has_bounds()) return;
  lower.resize(unknowns);
  upper.resize(unknowns);
  for (Eigen::Index k = 0; k < unknowns; ++k) {
    lower[k] = description.bounds_of(k).lower;
    upper[k] = description.bounds_of(k).upper;
  }
  // As x holds them, so that an unknown on its bound equals it.
  lower = to_eigen(converted(view_of(lower), description.precision));
  upper = to_eigen(converted(view_of(upper), description.precision));
}

VectorXd Fit::feasible(const VectorXd& point) const {
  const VectorXd rounded = to_eigen(converted(view_of(point), problem.description().precision));
  return lower.size() == 0 ? rounded : VectorXd(rounded.cwiseMax(lower).cwiseMin(upper));
}

VectorXd Fit::free_at(const VectorXd& point, const VectorXd& gradient) const {
  VectorXd free = VectorXd::Ones(unknowns);
  for (Eigen::Index k = 0; k < lower.size(); ++k) {
    if ((point[k] <= lower[k] && gradient[k] >= 0) || (point[k] >= upper[k] && gradient[k] <= 0))
      free[k] = 0;
  }
  return free;
}

double Fit::delta() const {
  return state.found_noise > 0 || !problem.noise ? state.found_noise : problem.noise->delta;
}

// The square of the noise's norm has the relative standard deviation √(2 / values).
double Fit::ceiling_of(double level) const {
  return std::max(stop.discrepancy.value_or(0),
                  level * std::sqrt(1 + 3 * std::sqrt(2 / options.values)));
}

Ending Fit::at_least_squares(double residual, const std::string& proof) const {
  const std::string fact = "x is a least-squares solution, as " + proof;
  if (problem.noise) {
    const bool is_met = stop.discrepancy && residual <= *stop.discrepancy;
    return by_noise_level(is_met ? StopReason::discrepancy : StopReason::least_squares, residual,
                          fact);
  }
  return {is_within_tolerance(residual) ? StopReason::tolerance : StopReason::least_squares,
          Verdict::solved, fact};
}

Ending Fit::by_noise_level(StopReason reason, double residual, const std::string& fact) const {
  const double given = problem.noise ? problem.noise->delta : state.found_noise;
  const std::string level =
      fmt::format("{} noise norm {:.4g}", problem.noise ? "the" : "the estimated", given);
  if (residual <= ceiling_of(given)) {
    return {reason, Verdict::solved,
            fmt::format("{}; the residual {:.4g} agrees with {}", fact, residual, level)};
  }
  const std::string excess = fmt::format("{}, but the residual {:.4g} is {:.3g} times {}", fact,
                                         residual, residual / given, level);
  if (residual <= StopRules::modest_excess * given) return {reason, Verdict::approximate, excess};
  return {
      reason, Verdict::doubtful,
      fmt::format("{}: the noise is larger than that, or the model does not describe the data{}; "
                  "correct the level or the model, or set noise.estimate = true in its place",
                  excess, lower.size() > 0 ? " within the bounds" : "")};
}

Ending Fit::at_tolerance(double residual) const {
  return {StopReason::tolerance, Verdict::solved,
          fmt::format("the goal is met, as the residual {:.4g} is within the tolerance {:.4g}",
                      residual, *stop.goal)};
}

Ending Fit::dominated_by_noise(StopReason reason, double ratio) {
  return {reason, Verdict::doubtful,
          fmt::format("noise seems to dominate x, which is {:.3g} times as large as one that fits "
                      "the data nearly as well. Give the noise level as noise.sigma, delta or "
                      "relative, or set noise.estimate = true, and name no method; for exact data "
                      "set noise.delta = 0",
                      ratio)};
}

}  // namespace psgd
