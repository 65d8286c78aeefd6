#include "solve/setup.hpp"

#include "arrays/array_source.hpp"
#include "base/text.hpp"
#include "numerics/kernels.hpp"
#include "numerics/phantom.hpp"
#include "problem/simulate.hpp"
#include "solve/noise.hpp"
#include "solve/stop_rules.hpp"

namespace psgd {
namespace {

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

void choose_bounds(Choices& choices, Bounds& bounds) {
  const auto take = [&](std::string_view key, double& bound, double none) {
    bound =
        choices.switchable(key, bound == none ? std::nullopt : std::optional(bound)).value_or(none);
  };
  take("problem.lower", bounds.lower, Bounds{}.lower);
  take("problem.upper", bounds.upper, Bounds{}.upper);
  if (bounds.lower > bounds.upper) {
    throw choices.job.error_at(
        "problem.upper",
        fmt::format("{} is below the lower bound {}; raise it, or change problem.lower",
                    bounds.upper, bounds.lower));
  }
}

void choose_start(const Job& job, Problem& problem) {
  problem.start = [own = std::move(problem.start), source = job.source("problem.start"),
                   level = job.number("problem.start"), description = problem.description()] {
    Vector x = source          ? read_unknowns(*source, description)
               : level || !own ? Vector(description.precision, description.unknowns)
                               : own();
    if (level) fill(x, *level);
    clip(x, description.bounds);
    return x;
  };
}

}  // namespace

std::unique_ptr<Draft> load_equations(Choices& choices, Collective& collective,
                                      const Catalog& catalog) {
  const Job& job = choices.job;
  const Prior* prior = catalog.prior_of(job);
  auto draft = catalog.kind(job.kind()).load(choices, collective);
  Problem& problem = draft->problem;
  choose_bounds(choices, draft->description.bounds);
  if (job.given("problem.truth") && (collective.is_root || job.given("simulate")))
    problem.truth = read_truth(job, draft->description);
  const auto simulated = job.given("simulate")
                             ? std::optional(simulate_data(choices, *draft, collective))
                             : std::nullopt;
  if (!collective.is_root) problem.truth = {};
  draft->study_data(collective);
  choose_start(job, problem);
  problem.data_norm = data_norm(*problem.shard, collective);
  assign_noise(choices, *draft, simulated,
               prior != nullptr ? std::optional(prior->traits) : std::nullopt, collective);
  return draft;
}

Setup set_up(const Job& job, Collective& collective, const Catalog& catalog) {
  Choices choices(job);
  if (!job.given("parallel.threads")) choices.count("parallel.workers", collective.share.count);
  Setup setup{.problem = std::move(load_equations(choices, collective, catalog)->problem)};
  Problem& problem = setup.problem;
  Settings& settings = setup.settings;
  settings.shard_sizes =
      collective.gather(collective.share.is_server() ? std::vector<std::size_t>{}
                                                     : std::vector{problem.shard->size()});
  const auto equations = problem.shard;
  naming_the_equation(*equations, [&] {
    if (const Prior* prior = catalog.prior_of(job)) {
      prior->apply(choices, problem, collective);
      problem.facts["prior"] = prior->name;
    }
    setup.method = choices.text("method.name", problem.defaults.method);
    setup.plan = catalog.method(setup.method)
                     .plan({choices, problem, collective, settings.shard_sizes, problem.notes});
    const Pace pace = setup.plan->pace();
    settings.epoch_steps = pace.epoch_steps;
    settings.divergence_remedy = pace.divergence_remedy;
    settings.stop = read_stop_rules(choices, problem, pace, collective);
  });
  settings.history_every = job.number("output.history_every");
  setup.resolved = choices.resolved();
  return setup;
}

Setup set_up_alone(const Job& job, const Catalog& catalog) {
  Setup setup;
  run_local_collective(1, [&](Collective& alone) { setup = set_up(job, alone, catalog); });
  return setup;
}

}  // namespace psgd
