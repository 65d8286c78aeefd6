#include "solve/setup.hpp"

#include "arrays/array_source.hpp"
#include "base/text.hpp"
#include "kind/unknowns.hpp"
#include "numerics/kernels.hpp"
#include "numerics/phantom.hpp"
#include "problem/simulate.hpp"
#include "solve/choice.hpp"
#include "solve/noise.hpp"
#include "solve/stop_rules.hpp"

namespace psgd {
namespace {

Vector read_truth(const Job& job, const Description& description) {
  if (const auto source = job.source("problem.truth")) return read_unknowns(*source, description);
  const Shape shape = description.result_shape();
  if (shape.size() < 2 || description.has_channels)
    throw job.error_at("problem.truth",
                       "the phantom is a grey image, and this unknown is not; give an array");
  const std::vector<double> image = rasterise(shepp_logan(), shape[shape.size() - 2], shape.back());
  Vector truth(description.precision, element_count(shape));
  for (std::size_t first = 0; first < truth.size(); first += image.size())
    copy(view_of(image), truth[{first, first + image.size()}]);
  return truth;
}

void note_dialects(const Job& job, Problem& problem) {
  for (const auto& entry : job.values()) {
    const Option& option = *job.declaration(entry.first);
    if (!option.takes(form::file) || option.takes(form::table | form::whole_file) ||
        entry.second.input)
      continue;
    const auto source = job.source(entry.first);
    if (const auto line = source ? dialect_of(*source) : std::nullopt)
      problem.notes.push_back(*line);
  }
}

using Load = decltype(Kind::load);

std::unique_ptr<Draft> load_under(const Prior* prior, Choices& choices, Collective& collective,
                                  const Load& load) {
  const Job& job = choices.job;
  auto draft = load(choices, collective);
  Problem& problem = draft->problem;
  if (collective.is_root && !problem.lessons) note_dialects(job, problem);
  if (job.given("problem.truth") && (collective.is_root || job.given("simulate")))
    problem.truth = read_truth(job, draft->description);
  const auto simulated = job.given("simulate")
                             ? std::optional(simulate_data(choices, *draft, collective))
                             : std::nullopt;
  if (!collective.is_root) problem.truth = {};
  draft->study_data(collective);
  choose_bounds(choices, draft->description);
  if (prior != nullptr && !prior->traits.is_penalty && draft->description.bounds_of_each)
    throw job.error_at(
        "prior.kind",
        "a network takes no bounds for each unknown; give one for all, or remove the prior");
  choose_start(job, problem);
  problem.data_norm = data_norm(*problem.shard, collective);
  assign_noise(choices, *draft, simulated,
               prior != nullptr ? std::optional(prior->traits) : std::nullopt, collective);
  if (prior != nullptr && prior->traits.is_penalty) draft->prepare_for_penalty(collective);
  return draft;
}

}  // namespace

std::unique_ptr<Draft> load_equations(Choices& choices, Collective& collective,
                                      const Catalog& catalog) {
  return load_under(choose_prior(choices, catalog), choices, collective,
                    catalog.kind(choices.job.kind()).load);
}

std::unique_ptr<Draft> load_for_preview(Choices& choices, Collective& collective,
                                        std::optional<std::size_t> slice) {
  const Job& job = choices.job;
  const Kind& kind = Catalog::standard().kind(job.kind());
  if (!kind.load_for_preview)
    throw job.error_at("problem.kind",
                       "only a scan has a preview; run this job with a small stop.epochs instead");
  auto draft = kind.load_for_preview(choices, collective, slice);
  if (job.given("simulate")) {
    draft->problem.truth = read_truth(job, draft->description);
    simulate_data(choices, *draft, collective);
  }
  return draft;
}

namespace {

Setup set_up_with(const Load& load, const Job& job, Collective& collective,
                  const Catalog& catalog) {
  Choices choices(job);
  if (!job.given("parallel.threads")) choices.count("parallel.workers", collective.share.count);
  const Prior* prior = choose_prior(choices, catalog);
  Setup setup{.problem = std::move(load_under(prior, choices, collective, load)->problem)};
  Problem& problem = setup.problem;
  Settings& settings = setup.settings;
  settings.shard_sizes =
      collective.gather(collective.share.is_server() ? std::vector<std::size_t>{}
                                                     : std::vector{problem.shard->size()});
  const auto equations = problem.shard;
  naming_the_equation(*equations, [&] {
    if (prior != nullptr) {
      prior->apply(choices, problem, collective);
      problem.facts["prior.kind"] = prior->name;
    }
    setup.method = choose_method(choices, problem);
    setup.plan = catalog.method(setup.method)
                     .plan({choices, problem, collective, settings.shard_sizes, problem.notes});
    const Pace pace = setup.plan->pace();
    if (problem.noise_claim == Problem::Claim::to_estimate && !pace.estimates_noise)
      throw job.error_at("noise.estimate",
                         fmt::format("{} cannot estimate this noise; give its level, or leave the "
                                     "method to \"auto\" and take no prior",
                                     setup.method));
    settings.epoch_steps = pace.epoch_steps;
    settings.divergence_remedy = pace.divergence_remedy;
    settings.stop = read_stop_rules(choices, problem, pace, collective);
  });
  settings.history_every = job.number("output.history_every");
  // A run that stops early goes by its evaluations, so it cannot do with fewer.
  const Defaults& defaults = problem.defaults;
  if (!settings.history_every || (defaults.stops_early && *settings.history_every > 1))
    settings.history_every = defaults.history_every;
  if (problem.stack) {
    // A quarter is left for the pilot, the server and the system.
    const double fitting = 0.75 * memory_of_a_worker() / problem.stack->bytes_an_image;
    const double least = -collective.max(collective.share.is_server() ? -infinity : -fitting);
    setup.tallest_slab = static_cast<std::size_t>(
        std::clamp(least, 1.0, static_cast<double>(problem.stack->tallest_slab)));
  }
  setup.resolved = choices.resolved();
  return setup;
}

}  // namespace

Setup set_up(const Job& job, Collective& collective, const Catalog& catalog) {
  return set_up_with(catalog.kind(job.kind()).load, job, collective, catalog);
}

std::size_t slab_height(const Job& job, const Setup& pilot, std::size_t images,
                        std::size_t workers) {
  const std::size_t each = std::max<std::size_t>(1, ceil_div(images, workers));
  return job.count("parallel.slab").value_or(std::min(each, pilot.tallest_slab));
}

Setup set_up_slab(const Job& job, const Setup& pilot, const std::vector<std::size_t>& images,
                  const Lessons& lessons, const Catalog& catalog) {
  Values kept = pilot.resolved;
  std::erase_if(kept, [](const auto& entry) { return entry.first.starts_with("parallel."); });
  const Load load = [&](Choices& choices, Collective& alone) {
    auto draft = pilot.problem.stack->load(images, choices, alone);
    draft->problem.lessons = lessons;
    return draft;
  };
  Setup setup;
  run_alone([&](Collective& alone) {
    setup = set_up_with(load, job.with_defaults(kept), alone, catalog);
  });
  if (setup.plan->pace().ends_itself) return setup;
  // Stopping early is all that regularises it, so each slab must stop where the pilot did.
  Settings& settings = setup.settings;
  settings.stop = {.budget = static_cast<std::uint64_t>(
                       std::round(lessons.epochs * static_cast<double>(settings.epoch_steps))),
                   .goal = settings.stop.goal};
  settings.history_every = 1e9;
  return setup;
}

Setup set_up_alone(const Job& job, const Catalog& catalog) {
  Setup setup;
  run_local_collective(1, [&](Collective& alone) { setup = set_up(job, alone, catalog); });
  return setup;
}

}  // namespace psgd
