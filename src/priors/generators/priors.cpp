#include "generators/priors.hpp"

#include "generators/generated.hpp"
#include "generators/image_layout.hpp"
#include "generators/subspace.hpp"
#include "numerics/kernels.hpp"
#include "storage/atomic_file.hpp"

namespace psgd {
namespace {

std::vector<Option> generator_options() {
  using namespace form;
  using namespace limits;
  // clang-format off
  return {
    {"prior.channels", integer, {}, {.low = 2, .high = 1e9}, "(32 for relu, 16 for unet)", "The network's width."},
    {"prior.smoothness", number, {}, from_zero, "(1)", "The width in pixels of relu's Gaussian smoothing."},
    {"prior.init_scale", number, {}, positive, "(0.05 for relu, 1 for unet)", "The size of the random start; for relu, relative to the size of the unknown."},
    {"prior.linearized", flag, {}, any, "(false)", "Replace relu by its linearisation."},
    {"prior.subspace", file | whole_file, {}, any, "", "For unet, a file from `psgd_mpi pretrain`; only its directions are searched."},
  };
  // clang-format on
}

void refuse(const Job& job, std::string_view key, std::string_view owner) {
  if (!job.given(key) || job.is_off(key)) return;
  throw job.error_at(
      key, fmt::format(R"(this belongs to the kind "{}"; remove it, or change prior.kind)", owner));
}

/// `usual` holds the network's defaults.
GeneratorOptions read_options(Choices& choices, const Problem& problem, GeneratorOptions usual) {
  const Job& job = choices.job;
  if (!problem.noise) {
    throw job.error_at("prior.kind",
                       "a network can fit any noise, so only the discrepancy principle can stop "
                       "it, and that needs a noise level above zero; give [noise] delta, sigma or "
                       "relative");
  }
  const GeneratorOptions options{choices.count("prior.channels", usual.channels), usual.smoothness,
                                 choices.number("prior.init_scale", usual.init_scale),
                                 *job.count("method.seed")};
  if (options.init_scale < 1e-20)
    throw job.error_at("prior.init_scale",
                       "so small a start leaves every ReLU dead; use 1e-20 or more");
  return options;
}

GeneratorOptions read_unet_options(Choices& choices, const Problem& problem) {
  const GeneratorOptions options =
      read_options(choices, problem, {.channels = 16, .init_scale = 1});
  refuse(choices.job, "prior.smoothness", "relu");
  refuse(choices.job, "prior.linearized", "relu");
  if (problem.description().shape.size() == 1)
    throw choices.job.error_at(
        "prior.kind",
        R"(unet makes images, and this unknown is a vector; use "relu", or give the problem a shape)");
  return options;
}

/// The size of the unknown after one projective step, which makes the prior independent of units.
double typical_value(const Problem& problem, Vector x, Collective& collective) {
  Vector gradient(x.precision(), x.size());
  const double residual_square =
      collective.sum(problem.shard->evaluator()->sweep(x, gradient).weighted_square);
  sum_over(collective, gradient);
  if (const double square = squared_norm(gradient); square > 0)
    add_scaled(-residual_square / square, gradient, x);
  return root_mean_square(x);
}

Defaults generator_defaults(const Problem& problem, double theta, double least_progress,
                            double least_patience) {
  return {.method = "plw",
          .reason = "each step runs the prior's network, so it should use all equations",
          .eta = problem.defaults.eta,
          .theta = theta,
          .conjugate = true,
          .epochs = 5000,
          .modest_misfit = problem.defaults.modest_misfit,
          .least_progress = least_progress,
          .least_patience = least_patience};
}

void apply_relu(Choices& choices, Problem& problem, Collective& collective) {
  const GeneratorOptions options = read_options(
      choices, problem,
      {.channels = 32, .smoothness = choices.number("prior.smoothness", 1), .init_scale = 0.05});
  refuse(choices.job, "prior.subspace", "unet");
  const auto make = choices.flag("prior.linearized", false) ? make_linearized : make_relu;
  const Planes planes = ImageLayout(problem.description()).planes;
  GeneratedImage image{[=] { return make(planes, options); }, shared_start(problem, collective)};
  image.unit = typical_value(problem, image.base, collective);
  solve_for_weights(problem, std::move(image), generator_defaults(problem, 1, 0.15, 12),
                    collective);
}

GeneratedImage pretrained_image(const Problem& problem, const GeneratorOptions& options,
                                const Source& file, Collective& collective) {
  const ImageLayout layout(problem.description());
  const auto subspace = std::make_shared<const Subspace>(
      read_subspace(file.files().front(), problem.description().shape, options.channels,
                    Unet(layout.planes, options).weights()));
  GeneratedImage image{.base = GuideMaker(problem, collective).make()};
  image.unit = root_mean_square(image.base);
  Vector guide = layout.to_planes(image.base);
  scale(guide, image.unit > 0 ? 1 / image.unit : 1);
  image.make_generator = [planes = layout.planes, options, subspace, guide = std::move(guide)] {
    auto network = std::make_unique<Unet>(planes, options);
    network->set_guide(guide);
    return restrict_to(*subspace, std::move(network), planes.precision);
  };
  return image;
}

void apply_unet(Choices& choices, Problem& problem, Collective& collective) {
  const GeneratorOptions options = read_unet_options(choices, problem);
  const Planes planes = ImageLayout(problem.description()).planes;
  GeneratedImage image;
  if (const auto file = choices.job.source("prior.subspace")) {
    image = pretrained_image(problem, options, *file, collective);
  } else {
    image = {[=] { return std::make_unique<Unet>(planes, options); },
             shared_start(problem, collective)};
    // With a smaller unit the last layer does more of the work, and it is the linear one.
    image.unit = 0.3 * typical_value(problem, image.base, collective);
  }
  solve_for_weights(problem, std::move(image), generator_defaults(problem, 0.8, 0.03, 150),
                    collective);
}

}  // namespace

Prior relu_prior() { return {"relu", generator_options(), {}, apply_relu}; }

Prior unet_prior() {
  return {"unet", generator_options(), {.is_slow_in_detail = true}, apply_unet};
}

void require_pretrainable(const Job& job) {
  if (job.text("prior.kind") != "unet")
    throw job.error_at("prior.kind", R"(only "unet" is pretrained; set this key to it)");
}

void pretrain_to_file(Choices& choices, Draft& draft, Collective& collective, std::size_t steps,
                      const std::filesystem::path& file,
                      const std::function<void(const std::string&)>& say) {
  const GeneratorOptions options = read_unet_options(choices, draft.problem);
  say("pretraining on synthetic ellipses, with this job's geometry and noise level");
  Subspace subspace;
  naming_the_equation(*draft.problem.shard, [&] {
    subspace = pretrain(draft, options, steps, collective, [&](std::size_t step, double error) {
      say(fmt::format("step {} of {}: the error is {:.2f} of that without the network", step, steps,
                      error));
    });
  });
  replace_file(file, [&](const std::filesystem::path& temporary) {
    write_subspace(temporary, subspace, draft.description.shape, options.channels);
  });
  say(fmt::format("Wrote {} directions to {}; name it as prior.subspace in the job.",
                  subspace.directions.shape[0], file.string()));
}

}  // namespace psgd
