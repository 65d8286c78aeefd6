#include "plugin/kind.hpp"

#include <cmath>

#include "base/text.hpp"
#include "numerics/kernels.hpp"
#include "plugin/plugin.hpp"

namespace psgd {
namespace {

class PluginDraft final : public DraftOf<PluginShard> {
 public:
  using DraftOf::DraftOf;

  void set_data(std::size_t i, std::span<const double> y) override { shard.set_data(i, y); }

  // A misspelt option would silently leave the model's default in force.
  void study_data(Collective& collective) override {
    const auto options = shard.library->options_read();
    std::vector<double> readers;
    readers.reserve(options.size());
    for (const auto& option : options) readers.push_back(option.second ? 1 : 0);
    collective.reduce(readers);
    for (std::size_t k = 0; k < options.size(); ++k) {
      if (readers[k] > 0) continue;
      problem.warnings.push_back(fmt::format(
          "the plugin did not read problem.options.{} while it loaded; check its spelling",
          options[k].first));
    }
  }

  [[nodiscard]] std::optional<double> own_delta(std::size_t i) const override {
    Library& library = *shard.library;
    double delta = -1;
    if (library.delta != nullptr) library.call(library.delta, shard.id(i), &delta);
    return delta >= 0 && std::isfinite(delta) ? std::optional(delta) : std::nullopt;
  }
};

/// Null if the plugin has the same for all.
std::shared_ptr<const std::vector<Bounds>> bounds_of_each(Library& library,
                                                          const Description& description) {
  require_memory(32 * claimed_count(description.shape), library.label);
  std::vector<double> lower(description.unknowns, description.bounds.lower);
  std::vector<double> upper(description.unknowns, description.bounds.upper);
  library.call_bounds(lower.data(), upper.data());
  std::vector<Bounds> each(description.unknowns);
  for (std::size_t k = 0; k < each.size(); ++k) each[k] = {lower[k], upper[k]};
  if (std::ranges::count(each, description.bounds) == std::ssize(each)) return nullptr;
  return std::make_shared<const std::vector<Bounds>>(std::move(each));
}

Description describe(Library& library, Precision precision, Collective& collective) {
  const psgd_sizes& sizes = library.sizes;
  const auto all = collective.gather(std::vector{sizes.equations, sizes.unknowns});
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (all[k] < 1 || all[k] != all[k % 2])
      throw library.refusal(
          "it must set equations and unknowns to at least 1, and to the same totals on every rank");
  }
  if (!(sizes.eta >= 0 && sizes.eta < 1))
    throw library.refusal("its eta must be at least 0 and below 1");
  Shape shape(std::begin(sizes.shape), std::ranges::find(sizes.shape, 0));
  if (shape.empty()) shape = {static_cast<std::size_t>(sizes.unknowns)};
  if (claimed_count(shape) != static_cast<double>(sizes.unknowns))
    throw library.refusal(fmt::format("its shape {} does not hold its {} unknowns",
                                      format_shape(shape), sizes.unknowns));
  Description description{.equations = static_cast<std::size_t>(sizes.equations),
                          .precision = precision,
                          .bounds = {sizes.lower, sizes.upper}};
  description.set_shape(shape);
  if (description.unknowns > 4096) description.block_size = 16;
  description.bounds_of_each = bounds_of_each(library, description);
  return description;
}

Vector own_start(const PluginShard& shard) {
  Library& library = *shard.library;
  Vector exact(Precision::f64, shard.description.unknowns);
  library.call_start(exact.as<double>().data());
  if (!std::isfinite(squared_norm(exact))) throw library.refusal("its start is not finite");
  return converted(exact, shard.description.precision);
}

std::unique_ptr<Draft> load(Choices& choices, Collective& collective) {
  const PluginOptions options(choices);
  auto library = std::make_unique<Library>(options, collective);
  const Description description = describe(*library, options.precision, collective);
  const auto shard = std::make_shared<PluginShard>(description, std::move(library),
                                                   collective.share, !options.simulates);
  auto draft = std::make_unique<PluginDraft>(shard);
  Problem& problem = draft->problem;
  problem.defaults = {.method = "",
                      .eta = shard->library->sizes.eta,
                      .average_power = 2,

                      .local_steps = collective.share.count == 1 ? 16U : 1U,
                      .epochs = 20000};
  problem.start = [shard] { return own_start(*shard); };
  if (shard->library->add_adjoint == nullptr)
    problem.notes.emplace_back("the plugin has no adjoint, so finite differences stand in");
  return draft;
}

}  // namespace

Kind plugin_kind() {
  return {.name = "plugin",
          .options = plugin_options(),
          .defaults = "double precision, and the plugin's own start, bounds and η.",
          .estimates_noise = true,
          .load = load,
          .outputs_key = outputs_key};
}

}  // namespace psgd
