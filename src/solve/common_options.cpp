#include "solve/common_options.hpp"

#include <iterator>

#include "options/read_options.hpp"

namespace psgd {

std::vector<Option> common_options(const CatalogNames& names) {
  using namespace form;
  using namespace limits;
  // clang-format off
  std::vector<Option> options{
    {"problem.kind", 0, names.kinds, any, "(required)", "What the equations are."},
    {"problem.start", number | file | list, {}, any, "(zero, or the kind's)", "The first iterate: one value, or one for each unknown."},
    {"problem.truth", file, {"shepp-logan"}, any, "", "The exact solution, for an error history and for `[simulate]`. It never steers the run."},
    {"problem.lower", number | file | off | list, {}, with_infinity, "(none, or the kind's)", "One lower bound, or one for each unknown, with `-inf` for none."},
    {"problem.upper", number | file | off | list, {}, with_infinity, "(none, or the kind's)", "The same from above."},

    {"prior.kind", 0, names.priors, any, "(in imaging tv, unless the job chooses a method, a key of its steps, `stop.discrepancy` or `a_priori`; else none)", "Total variation, or an untrained network that generates the unknown.", "", names.inverse_kinds},

    {"noise.delta", number | file | list, {}, from_zero, "", "The norm of all the noise, or one norm for each equation. 0 says that the data is exact."},
    {"noise.sigma", number, {}, from_zero, "", "The standard deviation of one value."},
    {"noise.relative", number, {}, below_one, "", "The norm of the noise over the norm of the data."},
    {"noise.estimate", flag, {}, any, "(in imaging true, unless a level is given)", "Estimate the level from the data.", "", names.estimating_kinds},

    {"simulate.noise", number, {}, from_zero, "", "Make the data from `truth`, with Gaussian noise of this relative norm.", "", names.inverse_kinds},
    {"simulate.seed", integer, {}, from_zero, "(0)", "Of that noise.", "", names.inverse_kinds},

    {"method.name", 0, names.methods, any, "(auto; psgd if the job sets `theta`, `gamma`, `max_step`, `safeguard`, `sampling`, `average` or `stop.a_priori`)", "The method. `auto` chooses by the problem, and says why."},
    {"method.seed", integer, {}, from_zero, "0", "Of the sampling, the start and the split."},
    {"method.precision", 0, {"single", "double"}, any, "(set by the kind)", "Of the iterate and the data."},

    {"stop.epochs", number, {}, from_zero, "(set by the kind)", "A budget; giving one switches off the default tolerance and stall rules. An epoch has as many steps as there are equations, and so has a pass over all of them."},
    {"stop.steps", integer, {}, from_zero, "", "An exact budget, summed over the workers."},
    {"stop.discrepancy", number | off, {}, positive, "(1.02 (1 + η) / (1 − η) when the noise is known, except under tv; more where the model's error is estimated too)", "τ: stop once the residual is at most τδ."},
    {"stop.a_priori", number, {}, positive, "", "c: stop after ⌈c / δ⌉ steps, in place of the default discrepancy stop."},
    {"stop.tolerance", number | off, {}, positive, "(1e-8, or 1e-5 in single precision, without noise level or budget)", "Stop once the residual is this fraction of the data's norm."},
    {"stop.patience", number | off, {}, positive, "(half of the run so far)", "Stop after this many epochs without progress."},
    {"stop.wall_time", duration, {}, positive, "", "Checkpoint and exit 75 after this long; for each launch, loading included. Slurm's form `\"1-00:00:00\"` works too."},

    {"parallel.threads", integer, {"all"}, {.low = 1, .high = 4096}, "(1)", "Workers as threads of one process; `all` takes one for each core. Under mpirun the rank count decides."},
    {"parallel.workers", integer, {}, {.low = 1, .high = 4096}, "(1, or the ranks less one)", "Workers simulated in a one-process run. Under mpirun the rank count decides."},

    {"parallel.slab", integer, {}, {.low = 1, .high = 4096}, "(16, or fewer if memory or the number of workers calls for it)", "The slices that a worker takes at a time, of a stack that is solved in slabs."},
    {"parallel.timeout", duration | off, {}, {.low = 0.1}, "\"60s\"", "A worker that is silent for this long is lost, and the others take over its equations. A busy worker is not silent. `false` serves a debugger."},

    {"output.dir", text, {}, any, "(the job's name with `.out`, in the current directory)", "The output folder."},
    {"output.checkpoint_every", duration, {}, positive, "\"60s\"", "The time between checkpoints."},
    {"output.history_every", number, {}, positive, "(1, growing to 2% of a long run)", "Epochs between evaluations, at which the stopping rules are checked."},
  };
  // clang-format on
  const auto after_problem = std::ranges::find(options, "prior.kind", &Option::key);
  std::ranges::copy(reading_keys(), std::inserter(options, after_problem));
  return options;
}

}  // namespace psgd
