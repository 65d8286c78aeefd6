#include "setup/setup.hpp"

#include <map>

#include "arrays/array_source.hpp"
#include "base/text.hpp"
#include "deblur/deblur.hpp"
#include "generators/prior.hpp"
#include "linear/linear.hpp"
#include "network/network.hpp"
#include "numerics/kernels.hpp"
#include "numerics/phantom.hpp"
#include "plugin/plugin.hpp"
#include "problem/simulate.hpp"
#include "setup/noise.hpp"
#include "setup/resolve.hpp"
#include "tomography/tomography.hpp"

namespace psgd {
namespace {

using Loader = std::unique_ptr<Problem> (*)(Job&, Collective&);

const std::map<std::string, Loader> kinds{{"linear", load_linear},
                                          {"network", load_network},
                                          {"tomography", load_tomography},
                                          {"deblur", load_deblur},
                                          {"plugin", load_plugin}};

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// An array with a value for each unknown.
Vector read_unknowns(const Source& source, const Description& description) {
  const auto array = open_array(source);
  const bool is_flat = array->is_vector() || description.shape.size() == 1;
  if (element_count(array->shape) != description.unknowns ||
      (!is_flat && squeezed(array->shape) != squeezed(description.shape))) {
    throw input_error("{}: has the shape {}, but the unknown has {}", array->label,
                      format_shape(array->shape), format_shape(description.shape));
  }
  return array->read_finite(description.precision);
}

Vector read_truth(const Job& job, const Description& description) {
  if (const auto source = job.source("problem.truth")) return read_unknowns(*source, description);
  const Shape& shape = description.shape;
  if (shape.size() < 2 || description.has_channels)
    throw job.error_at("problem.truth",
                       "the phantom is a grey image, and this unknown is not; give an array");
  const std::vector<double> image = rasterise(shepp_logan(), shape[shape.size() - 2], shape.back());
  Vector truth(description.precision, description.unknowns);
  for (std::size_t first = 0; first < truth.size(); first += image.size())
    copy(view_of(image), truth[{first, first + image.size()}]);
  return truth;
}

void choose_bounds(Job& job, Bounds& bounds) {
  const auto take = [&](std::string_view key, double& bound, double none) {
    bound =
        job.switchable_or(key, bound == none ? std::nullopt : std::optional(bound)).value_or(none);
  };
  take("problem.lower", bounds.lower, Bounds{}.lower);
  take("problem.upper", bounds.upper, Bounds{}.upper);
  if (bounds.lower > bounds.upper) {
    throw job.error_at(
        "problem.upper",
        fmt::format("{} is below the lower bound {}; raise it, or change problem.lower",
                    bounds.upper, bounds.lower));
  }
}

void choose_start(const Job& job, Problem& problem) {
  problem.start = [own = std::move(problem.start), source = job.source("problem.start"),
                   level = job.number("problem.start"), &description = problem.description] {
    Vector x = source  ? read_unknowns(*source, description)
               : level ? Vector(description.precision, description.unknowns)
                       : own();
    if (level) fill(x, *level);
    clip(x, description.defaults.bounds);
    return x;
  };
}

}  // namespace

void naming_the_equation(const Setup& setup, const std::function<void()>& action) try {
  action();
} catch (const NotFinite& failure) {
  throw solver_error(
      "equation {} (counted from 0) gave a value that is infinite or not a number at or near the "
      "start; choose another problem.start",
      setup.problem->id(failure.equation));
}

Setup load_equations(Job& job, Collective& collective) {
  Setup setup{.problem = kinds.at(job.kind())(job, collective)};
  Problem& problem = *setup.problem;
  choose_bounds(job, problem.description.defaults.bounds);
  choose_start(job, problem);
  if (job.given("problem.truth") && (collective.is_root || job.given("simulate")))
    setup.truth = read_truth(job, problem.description);
  const auto simulated = job.given("simulate")
                             ? std::optional(simulate_data(job, problem, setup.truth, collective))
                             : std::nullopt;
  if (!collective.is_root) setup.truth = {};
  problem.study_data(collective);
  setup.settings.data_norm = data_norm(problem, collective);
  setup.delta = assign_noise(job, problem, setup.settings.data_norm, simulated, collective);
  return setup;
}

Setup set_up(Job& job, Collective& collective) {
  Setup setup = load_equations(job, collective);
  naming_the_equation(setup, [&] {
    if (job.given("prior")) wrap_in_prior(job, setup.problem, collective);
    resolve_settings(job, *setup.problem, setup.delta, collective, setup.settings);
  });
  return setup;
}

}  // namespace psgd
