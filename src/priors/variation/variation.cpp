#include "variation/variation.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "variation/primal_dual.hpp"
#include "variation/runner.hpp"

namespace psgd {
namespace {

/// A search and the last descent together take fewer steps, except on very clean data.
constexpr double usual_steps = 3000;

std::vector<Option> tv_options() {
  using namespace form;
  using namespace limits;
  // clang-format off
  return {
    {"prior.weight", number, {"auto"}, from_zero, "(auto)", "For tv, the λ of ½ ‖F(x) − y‖² + λ TV(x). `auto` takes the one that predicts held-out values best."},
    {"prior.rounding", number, {"auto"}, from_zero, "(auto; 0 if the weight is given)", "For tv: gradients shorter than this, in units of x, are penalised by their square."},
    {"prior.tolerance", number, {}, positive, "(0.02)", "For tv: it ends once x moves by less than this part of its likely error in a sixth of the steps."},
    {"prior.search_on_part", flag, {}, any, "(true, unless the job has a short budget)", "For tv: search on strips of a large image, and on one of each group of like slices."},
  };
  // clang-format on
}

/// A search on a part that its budget cuts short would leave the rest of the image behind.
bool has_short_budget(const Job& job, const Problem& problem) {
  const auto equations = static_cast<double>(problem.description().equations);
  const double epochs = std::min(job.number("stop.epochs").value_or(HUGE_VAL),
                                 job.number("stop.steps").value_or(HUGE_VAL) / equations);
  return epochs * static_cast<double>(problem.structure.batches) < usual_steps;
}

/// One value in twenty is plenty where there are many. Among few, the score's own noise matters
/// more than what the trials lose.
std::size_t hold_out_period(double values) {
  constexpr double wanted = 500;
  return static_cast<std::size_t>(std::clamp(values / wanted, 5.0, 20.0));
}

/// Among n held-out values, two fits differ by chance by about 2 d / √n, where d is their distance
/// over the noise. Fits near the best one differ in score by d², so a few times 4 / n is no
/// evidence.
double tie_among(double held_values) { return std::clamp(12 / held_values, 0.004, 0.03); }

PenalisedFit plan_fit(const Planning& planning) {
  Choices& choices = planning.choices;
  const Job& job = choices.job;
  const Problem& problem = planning.problem;
  const Description& description = problem.description();
  PenalisedFit fit{.grid = Grid(description, problem.structure),
                   .weight = job.number("prior.weight"),
                   .rounding = job.number("prior.rounding")};
  choices.text("prior.weight", "auto");
  require_memory(
      (3 * claimed_count(description.shape) + 16 * static_cast<double>(fit.grid.size())) *
          static_cast<double>(bytes_of(description.precision)),
      "total variation on an image of " + format_shape(description.result_shape()));
  for (const char* key : {"problem.ramp", "parallel.local_steps", "parallel.max_merge"}) {
    if (job.declaration(key) != nullptr && job.given(key))
      planning.notes.push_back(fmt::format("{} has no effect under total variation", key));
  }
  const bool on_part =
      !fit.weight && choices.flag("prior.search_on_part", !has_short_budget(job, problem));
  fit.parts = divide(problem, fit.grid, on_part, planning.collective);
  const Structure::Norms norms = problem.structure.norms
                                     ? *problem.structure.norms
                                     : measure_norms(problem, planning.collective, fit.curvatures);
  fit.scales = measure_scales(problem, norms, on_part, planning.collective);
  const double values = std::ranges::max(fit.scales, {}, &Scales::values).values;
  fit.hold_out = {hold_out_period(values), *job.count("method.seed")};
  if (!fit.weight && values < 20 && !problem.lessons) {
    throw job.error_at("prior.kind", fmt::format("{:.0f} values are too few to hold some out; give "
                                                 "prior.weight, or set this key to \"none\"",
                                                 values));
  }
  for (Scales& scales : fit.scales)
    scales.tie = tie_among(scales.values / static_cast<double>(fit.hold_out.period));
  fit.choose_company(problem.structure.company, planning.shard_sizes.size());
  fit.keeps_order = job.flag("parallel.deterministic") == true;
  fit.counts_photons = problem.structure.counts_photons;
  fit.tolerance = choices.number("prior.tolerance", 0.02);
  fit.is_part_of_stack = problem.stack || problem.lessons;
  fit.is_blur = problem.structure.is_blur;
  fit.tries_multiplicative = problem.structure.is_light && !description.bounds_of_each &&
                             description.bounds == Bounds{.lower = 0};
  return fit;
}

class PrimalDualPlan final : public Plan {
 public:
  explicit PrimalDualPlan(const Planning& planning)
      : fit_(plan_fit(planning)),
        equations_(planning.problem.description().equations),
        company_(planning.problem.structure.company) {}

  [[nodiscard]] Pace pace() const override {
    return {.epoch_steps = equations_,
            .least_epochs = 100000,  // each descent has its own limit
            .ends_itself = true,
            .estimates_noise = true,
            .arrays_by_image = {"prior/choices"}};
  }
  [[nodiscard]] RankBytes memory(const Holdings& own) const override {
    const auto iterates = static_cast<double>(2 + fit_.grid.directions());
    const auto images = static_cast<double>(fit_.scales.size());
    const double image = own.x / images;
    const bool has_company = images / own.workers >= static_cast<double>(company_.fewest);
    const double round =
        std::min(own.footprint, image * static_cast<double>(has_company ? company_.most : 1));
    const double searched =
        fit_.weight ? 0
                    : image * static_cast<double>(region_size(fit_.parts[fit_.sample_of(0)].rows)) /
                          static_cast<double>(fit_.grid.rows);
    const double overlaps = own.workers > images ? 2 * own.x + 4 * (own.footprints - own.x) : 0;
    // The server has the iterates of the images under way, those of one round as a message, and
    // the best trial's. A worker has a round's as they come, in its steps, and as they leave.
    return {2.5 * own.x + (iterates - 1) * std::min(own.x, own.workers * round) +
                iterates * std::max(round, image) + 3 * iterates * searched + overlaps,
            2 * own.shard + 2 * own.footprint + (3.5 * iterates - 2) * round};
  }
  [[nodiscard]] std::unique_ptr<Algorithm> algorithm(const ServerContext& server) const override {
    return make_primal_dual(fit_, server);
  }
  [[nodiscard]] std::unique_ptr<TaskRunner> runner(Workspace& workspace) const override {
    return make_variation_runner(fit_, workspace);
  }

 private:
  PenalisedFit fit_;
  std::size_t equations_;
  Structure::Company company_;
};

}  // namespace

Prior tv_prior() {
  return {.name = "tv",
          .options = tv_options(),
          .traits = {.is_penalty = true},
          .apply =
              [](Choices& /*choices*/, Problem& problem, Collective& /*collective*/) {
                problem.defaults.method = "primal-dual";
                problem.defaults.reason = "the prior is total variation";
              },
          .only_method = "primal-dual"};
}

Method primal_dual_method() {
  return {"primal-dual", {}, [](const Planning& planning) {
            return std::make_unique<PrimalDualPlan>(planning);
          }};
}

}  // namespace psgd
