#include "generators/generated.hpp"

#include <cmath>
#include <cstring>

#include "generators/image_layout.hpp"
#include "numerics/kernels.hpp"

namespace psgd {
namespace {

class GeneratedShard final : public Shard {
 public:
  GeneratedShard(std::shared_ptr<const Shard> own_inner, GeneratedImage own_image,
                 std::size_t weights, bool is_first)
      : Shard(own_inner->description),
        inner(std::move(own_inner)),
        image(std::move(own_image)),
        reports_image(is_first) {
    description.block_size = description.unknowns = weights;
    description.bounds = {};  // they hold for the image
  }

  [[nodiscard]] std::size_t size() const override { return inner->size(); }
  [[nodiscard]] std::size_t id(std::size_t i) const override { return inner->id(i); }
  [[nodiscard]] std::size_t values_in(std::size_t i) const override { return inner->values_in(i); }
  void data(std::size_t i, std::span<double> out) const override { inner->data(i, out); }
  [[nodiscard]] std::unique_ptr<Evaluator> evaluator() const override;

  const std::shared_ptr<const Shard> inner;
  const GeneratedImage image;
  /// The first shard with equations sends the image with its sums, so that the server need not run
  /// the network too.
  const bool reports_image;
};

class GeneratedEvaluator final : public Evaluator {
 public:
  explicit GeneratedEvaluator(const GeneratedShard& own)
      : Evaluator(own),
        own_(own),
        inner_(own.inner->evaluator()),
        generator_(own.image.make_generator()),
        layout_(own.inner->description) {}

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
    Measurement total;
    if (out.size == 0) {
      total = inner_->sweep(image_of(w), {});
    } else {
      pull_back(w, out, true,
                [&](MutableView gradient) { total = inner_->sweep(image_, gradient); });
    }
    if (own_.reports_image) total.samples = to_doubles(image_);
    return total;
  }

 private:
  /// All equations at one point share one pass through the network.
  View image_of(View w) {
    if (!weights_.empty() && std::memcmp(weights_.view().bytes, w.bytes, w.byte_count()) == 0)
      return image_;
    weights_ = Vector::copy_of(w);
    Vector planes = Vector::uninitialized(w.precision, own_.image.base.size());
    generator_->generate(w, planes);
    unclipped_ = own_.image.base;
    add_scaled(own_.image.unit, layout_.to_image(std::move(planes)), unclipped_);
    image_ = unclipped_;
    if (std::isfinite(squared_norm(image_)))
      clip(image_, own_.inner->description.bounds);  // clipping would hide a fault
    return image_;
  }

  /// A clipped pixel has no derivative, and would stay clipped for good. With `frees_pixels` its
  /// gradient counts where a step would bring it back, as in a projected gradient method.
  template <class Action>
  void pull_back(View w, MutableView out, bool frees_pixels, Action&& find_image_gradient) {
    image_of(w);
    Vector gradient(w.precision, image_.size());
    find_image_gradient(gradient);
    gradient.view().visit([&]<class Real>(std::span<Real> values) {
      const auto unit = static_cast<Real>(own_.image.unit);
      for (std::size_t k = 0; k < values.size(); ++k) {
        const Real excess = unclipped_.as<Real>()[k] - image_.as<Real>()[k];
        const bool counts = excess == 0 || (frees_pixels && (excess > 0) == (values[k] > 0));
        values[k] *= counts ? unit : 0;
      }
    });
    generator_->add_pull_back(w, layout_.to_planes(std::move(gradient)), out);
  }

  const GeneratedShard& own_;
  std::unique_ptr<Evaluator> inner_;
  std::unique_ptr<Generator> generator_;
  ImageLayout layout_;
  Vector weights_;
  Vector unclipped_;
  Vector image_;
};

std::unique_ptr<Evaluator> GeneratedShard::evaluator() const {
  return std::make_unique<GeneratedEvaluator>(*this);
}

class GeneratedPresenter final : public Presenter {
 public:
  GeneratedPresenter(std::shared_ptr<const Presenter> inner, Precision precision)
      : inner_(std::move(inner)), precision_(precision) {}

  /// The residual of a network does not fall steadily, so a run that stalls returns its lowest.
  [[nodiscard]] Metrics metrics(const Measurement& total) const override {
    return {{selection_metric, std::sqrt(total.residual_square)}};
  }
  [[nodiscard]] std::optional<Vector> result(const Measurement& total) const override {
    return converted(view_of(total.samples), precision_);
  }
  [[nodiscard]] Attachments attachments(View image, const Measurement& total) const override {
    return inner_->attachments(image, total);
  }

 private:
  std::shared_ptr<const Presenter> inner_;
  Precision precision_;
};

}  // namespace

void solve_for_weights(Problem& problem, GeneratedImage image, Defaults defaults,
                       Collective& collective) {
  if (!(image.unit > 0)) image.unit = 1;
  problem.start = [make = image.make_generator] { return make()->start(); };
  problem.presenter =
      std::make_shared<GeneratedPresenter>(problem.presenter, problem.description().precision);
  problem.unchanged = nullptr;
  problem.defaults = std::move(defaults);
  const std::size_t weights = image.make_generator()->weights();
  const auto index = static_cast<double>(collective.share.index);
  const double first = -collective.max(problem.shard->size() > 0 ? -index : -HUGE_VAL);
  problem.shard =
      std::make_shared<GeneratedShard>(problem.shard, std::move(image), weights, index == first);
}

}  // namespace psgd
