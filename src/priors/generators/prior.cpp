#include "generators/prior.hpp"

#include <cmath>
#include <cstring>

#include "generators/image_layout.hpp"
#include "generators/subspace.hpp"
#include "numerics/kernels.hpp"
#include "problem/common_options.hpp"
#include "problem/derivative.hpp"

namespace psgd {
namespace {

/// The image is clip(base + unit × G(w)).
class Prior final : public Problem {
 public:
  Prior(std::unique_ptr<Problem> inner, std::unique_ptr<Generator> generator, Vector base,
        double unit)
      : inner_(std::move(inner)),
        generator_(std::move(generator)),
        layout_(inner_->description),
        base_(std::move(base)),
        unit_(unit) {
    description = inner_->description;
    description.block_size = description.unknowns = generator_->weights();
    deltas = inner_->deltas;
    start = [this] { return generator_->start(); };
  }

  [[nodiscard]] std::size_t size() const override { return inner_->size(); }
  [[nodiscard]] std::size_t id(std::size_t i) const override { return inner_->id(i); }
  [[nodiscard]] std::size_t values_in(std::size_t i) const override { return inner_->values_in(i); }
  void data(std::size_t i, std::span<double> out) const override { inner_->data(i, out); }
  void weigh(std::size_t i, std::span<double> r) override { inner_->weigh(i, r); }

  bool forward(std::size_t i, View w, std::span<double> out) override {
    return inner_->forward(i, image_of(w), out);
  }

  bool add_adjoint(std::size_t i, View w, std::span<const double> values,
                   MutableView out) override {
    bool evaluated = false;
    pull_back(w, out, false, [&](MutableView gradient) {
      evaluated = inner_->add_adjoint(i, image_, values, gradient);
    });
    return evaluated;
  }

  void add_all_adjoints(View w, std::span<const double> values, MutableView out) override {
    pull_back(w, out, false,
              [&](MutableView gradient) { inner_->add_all_adjoints(image_, values, gradient); });
  }

  Measurement sweep(View w, MutableView out) override {
    if (out.size == 0) return inner_->sweep(image_of(w), {});
    Measurement total;
    pull_back(w, out, true, [&](MutableView gradient) { total = inner_->sweep(image_, gradient); });
    return total;
  }

  /// The residual of a network does not fall steadily, so a run that stalls returns its lowest.
  [[nodiscard]] Metrics metrics(const Measurement& total) const override {
    return {{selection_metric, std::sqrt(total.residual_square)}};
  }
  std::optional<Vector> present(View w) override { return Vector::copy_of(image_of(w)); }
  Attachments attachments(View w, const Measurement& total) override {
    return inner_->attachments(image_of(w), total);
  }

 private:
  /// All equations at one point share one pass through the network.
  View image_of(View w) {
    if (!weights_.empty() && std::memcmp(weights_.view().bytes, w.bytes, w.byte_count()) == 0)
      return image_;
    weights_ = Vector::copy_of(w);
    Vector planes = Vector::uninitialized(w.precision, base_.size());
    generator_->generate(w, planes);
    unclipped_ = base_;
    add_scaled(unit_, layout_.to_image(std::move(planes)), unclipped_);
    image_ = unclipped_;
    if (std::isfinite(squared_norm(image_)))
      clip(image_, inner_->description.defaults.bounds);  // clipping would hide a fault
    return image_;
  }

  /// A clipped pixel has no derivative, and would stay clipped for good. With `frees_pixels` its
  /// gradient counts where a step would bring it back, as in a projected gradient method.
  template <class Action>
  void pull_back(View w, MutableView out, bool frees_pixels, Action&& find_image_gradient) {
    image_of(w);
    Vector gradient(w.precision, base_.size());
    find_image_gradient(gradient);
    gradient.view().visit([&]<class Real>(std::span<Real> values) {
      for (std::size_t k = 0; k < values.size(); ++k) {
        const Real excess = unclipped_.as<Real>()[k] - image_.as<Real>()[k];
        const bool counts = excess == 0 || (frees_pixels && (excess > 0) == (values[k] > 0));
        values[k] *= counts ? static_cast<Real>(unit_) : 0;
      }
    });
    generator_->add_pull_back(w, layout_.to_planes(std::move(gradient)), out);
  }

  std::unique_ptr<Problem> inner_;
  std::unique_ptr<Generator> generator_;
  ImageLayout layout_;
  Vector base_;
  double unit_;
  Vector weights_;
  Vector unclipped_;
  Vector image_;
};

/// The size of the unknown after one projective step, which makes the prior independent of units.
double typical_value(Problem& problem, Vector x, Collective& collective) {
  Vector gradient(x.precision(), x.size());
  const double residual_square = collective.sum(problem.sweep(x, gradient).weighted_square);
  sum_over(collective, gradient);
  if (const double square = squared_norm(gradient); square > 0)
    add_scaled(-residual_square / square, gradient, x);
  return root_mean_square(x);
}

}  // namespace

GeneratorOptions prior_options(Job& job, const Description& description) {
  job.require("prior.kind", R"("relu" or "unet")");
  if (!description.facts.contains("delta")) {
    throw job.error_at("prior.kind",
                       "a network can fit any noise, so only the discrepancy principle can stop "
                       "it, and that needs a "
                       "noise level above zero; give [noise] delta, sigma or relative");
  }
  const bool is_relu = job.text("prior.kind") == "relu";
  for (const std::string_view key : {"prior.smoothness", "prior.linearized", "prior.subspace"}) {
    if (job.given(key) && !job.is_off(key) && is_relu == (key == "prior.subspace")) {
      throw job.error_at(
          key, fmt::format(R"(this belongs to the kind "{}"; remove it, or change prior.kind)",
                           is_relu ? "unet" : "relu"));
    }
  }
  if (!is_relu && description.shape.size() == 1)
    throw job.error_at(
        "prior.kind",
        R"(unet makes images, and this unknown is a vector; use "relu", or give the problem a shape)");
  const GeneratorOptions options{job.count_or("prior.channels", is_relu ? 32 : 16),
                                 is_relu ? job.number_or("prior.smoothness", 1) : 0,
                                 job.number_or("prior.init_scale", is_relu ? 0.05 : 1),
                                 chosen_seed(job)};
  if (options.init_scale < 1e-20)
    throw job.error_at("prior.init_scale",
                       "so small a start leaves every ReLU dead; use 1e-20 or more");
  return options;
}

void wrap_in_prior(Job& job, std::unique_ptr<Problem>& inner, Collective& collective) {
  const GeneratorOptions options = prior_options(job, inner->description);
  const ImageLayout layout(inner->description);
  const bool is_relu = job.text("prior.kind") == "relu";
  std::unique_ptr<Generator> generator;
  Vector base;
  double unit = 0;
  if (const auto file = job.source("prior.subspace")) {
    auto network = std::make_unique<Unet>(layout.planes, options);
    const Subspace subspace = read_subspace(file->files().front(), inner->description.shape,
                                            options.channels, network->weights());
    base = GuideMaker(*inner, collective).make();
    unit = root_mean_square(base);
    Vector guide = layout.to_planes(base);
    scale(guide, unit > 0 ? 1 / unit : 1);
    network->set_guide(guide);
    generator = restrict_to(subspace, std::move(network), base.precision());
  } else {
    generator = !is_relu ? std::make_unique<Unet>(layout.planes, options)
                         : (job.flag_or("prior.linearized", false) ? make_linearized : make_relu)(
                               layout.planes, options);
    base = leaders_start(*inner, collective);
    // With a smaller unit the U-net's last layer does more of the work, and it is the linear one.
    unit = (is_relu ? 1 : 0.3) * typical_value(*inner, base, collective);
  }
  auto prior = std::make_unique<Prior>(std::move(inner), std::move(generator), std::move(base),
                                       unit > 0 ? unit : 1);
  const Defaults own = prior->description.defaults;
  prior->description.defaults = {.method = "plw",
                                 .eta = own.eta,
                                 .theta = is_relu ? 1 : 0.8,
                                 .conjugate = true,
                                 .misfit_over_noise = own.misfit_over_noise,
                                 .epochs = 5000,
                                 .least_progress = is_relu ? 0.15 : 0.03,
                                 .least_patience = is_relu ? 12.0 : 150.0};
  inner = std::move(prior);
}

}  // namespace psgd
