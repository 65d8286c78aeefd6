#include "variation/runner.hpp"

#include <algorithm>
#include <map>

#include "numerics/golden_order.hpp"
#include "numerics/kernels.hpp"
#include "protocol/encoding.hpp"
#include "variation/misfit.hpp"

namespace psgd {
namespace {

/// One worker's window of one part.
class Window {
 public:
  Window(const PenalisedFit& fit, std::size_t part, Workspace& workspace)
      : grid_(fit.grid),
        problem_(workspace.problem),
        part_(fit.parts[part]),
        member_(part_.members[part_.index_of(workspace.index)]),
        scales_(fit.scales[part_.image]),
        given_curvatures_(fit.curvatures),
        extent_(fit.extent(part_.image)),
        misfit_(fit, part_, problem_, *workspace.evaluator),
        ahead_(precision(), workspace.x.size()),
        gradients_(precision(), workspace.x.size()),
        gradient_(gradients_[extent_]),
        curvatures_(new_array()) {
    for (std::size_t k = 0; k <= grid_.directions(); ++k) storage_.push_back(new_array());
    iterates_ = {storage_.front(), ahead_[extent_], {storage_.begin() + 1, storage_.end()}};
  }

  void begin(const Leg& leg, const Payload& payload, Outbox& outbox) {
    leg_ = leg;
    report_ = {.part = leg.part};
    order_ = golden_order(leg.batches);
    step_ = 0;
    if (payload.values.size != 0)
      Bundle().add(iterates_.all(), member_.window).unpack(payload.values);
    if (leg.age == 0) {
      for (const Range& range : member_.window) copy(iterates_.x[range], iterates_.ahead[range]);
    }
    if (leg.finds_curvatures && !problem_.structure.norms) {
      given_curvatures_.empty() ? fill(curvatures_, scales_.curvature)
                                : copy(given_curvatures_, curvatures_);
      leg_.finds_curvatures = false;
    }
    go_on(outbox);
  }

  void take_overlap(const Payload& payload, Outbox& outbox) {
    const bool is_whole =
        region_size(member_.gradient_in) == gradient_.size && member_.margin.empty();
    if (!is_whole)
      Bundle()
          .add({gradient_}, member_.gradient_in)
          .add(iterates_.all(), member_.margin)
          .unpack(payload.values);
    use_gradient(is_whole ? payload.values : gradient_);
    go_on(outbox);
  }

 private:
  [[nodiscard]] Precision precision() const { return problem_.description().precision; }
  [[nodiscard]] Vector new_array() const { return {precision(), grid_.size()}; }
  [[nodiscard]] std::size_t steps() const { return leg_.epochs * leg_.batches; }

  void go_on(Outbox& outbox) {
    while (step_ < steps()) {
      outbox.after_steps(find_gradient());
      if (part_.is_shared()) {
        Vector out = Bundle()
                         .add({gradient_}, member_.gradient_out)
                         .add(iterates_.all(), member_.lent)
                         .pack();
        return outbox.send(
            {Reply{encode<VariationReply>(Overlap{leg_.part})}, Payload(std::move(out))});
      }
      use_gradient(gradient_);
    }
    report_.all.add(report_.last);
    outbox.send({Reply{encode<VariationReply>(report_)},
                 Payload(Bundle().add(iterates_.all(), member_.owned).pack())});
  }

  /// Returns the number of equations that it used.
  std::size_t find_gradient() {
    for (const Range& range : member_.window) fill(gradient_[range], 0);
    if (leg_.finds_curvatures) {
      Vector ones(precision(), ahead_.size());
      for (const Range& range : member_.window) fill(ones[extent_][range], 1);
      misfit_.add_curvature(leg_, ones, gradients_);
      return part_.own.size();
    }
    if (step_ % leg_.batches == 0) {
      // After a failure the leg is lost, and the model is spared what follows from it.
      if (!std::isfinite(report_.last.residual_square)) return 0;
      report_.all.add(std::exchange(report_.last, {}));
    }
    return misfit_.add_gradient(leg_, order_[step_ % leg_.batches], ahead_, gradients_,
                                report_.last);
  }

  void use_gradient(View gradient) {
    if (leg_.finds_curvatures) return set_curvatures(gradient);
    const bool is_first = leg_.measures_start && step_ == 0;
    if (is_first || step_ + 1 == steps()) report_.last.variation = variation();
    if (is_first) report_.first = report_.last;
    const auto age = static_cast<double>(leg_.age + step_++);
    const double momentum = age / (age + 3);
    if (leg_.is_multiplicative)
      return take_multiplicative_step(member_.window, momentum, curvatures_, gradient, iterates_);
    const double reach = 1 + age / 2;
    const Description& description = problem_.description();
    const auto& each = description.bounds_of_each;
    const ProximalStep step{.penalty = leg_.penalty,
                            .momentum = momentum,
                            .reach = reach,
                            .balance = leg_.balance,
                            .gradient_factor = static_cast<double>(leg_.batches),
                            .damping = leg_.damping,
                            .clip_reach = leg_.batches > 1 ? 1 : reach,
                            .bounds = description.bounds,
                            .bounds_of_each = each ? &(*each)[extent_.begin] : nullptr};
    for (const Range& rows : member_.window_rows)
      take_proximal_step(grid_, rows, step, curvatures_, gradient, gradient_, iterates_);
  }

  [[nodiscard]] Variation variation() const {
    Variation sums;
    for (const Range& rows : member_.owned_rows) {
      const auto around = std::ranges::lower_bound(member_.window_rows, rows.end, {}, &Range::end);
      sums.add(variation_of(grid_, rows, around->end, iterates_.x, leg_.penalty.rounding));
    }
    return sums;
  }

  /// A pixel that the equations hardly see would take huge steps; it gets those of one that is seen
  /// in part.
  void set_curvatures(View sums) {
    constexpr double hardly = 0.125;
    const double least = hardly * (leg_.is_multiplicative ? 1 : scales_.least_curvature);
    const double instead = hardly * (leg_.is_multiplicative ? 1 : scales_.curvature);
    sums.visit([&]<class Real>(std::span<const Real> found) {
      const std::span<Real> kept = curvatures_.as<Real>();
      for (const Range& range : member_.window) {
        for (std::size_t k = range.begin; k < range.end; ++k)
          kept[k] = found[k] >= least ? found[k] : static_cast<Real>(instead);
      }
    });
    leg_.finds_curvatures = false;
  }

  const Grid& grid_;
  const Problem& problem_;
  const Part& part_;
  const Member& member_;
  const Scales& scales_;
  const Vector& given_curvatures_;
  Range extent_;
  Misfit misfit_;

  // The equations address the whole of x, but only the window costs memory.
  Vector ahead_;
  Vector gradients_;
  MutableView gradient_;
  Vector curvatures_;
  std::vector<Vector> storage_;
  Iterates iterates_;

  Leg leg_;
  std::vector<std::size_t> order_;
  std::size_t step_ = 0;
  LegReport report_;
};

class VariationRunner final : public TaskRunner {
 public:
  VariationRunner(const PenalisedFit& fit, Workspace& workspace)
      : fit_(fit), workspace_(workspace) {}

  void run(const Task& task, const Payload& payload, Outbox& outbox) override {
    const auto order = decode<VariationTask>(task.body);
    if (const auto* leg = std::get_if<Leg>(&order)) {
      windows_.try_emplace(leg->part, fit_, leg->part, workspace_)
          .first->second.begin(*leg, payload, outbox);
    } else if (const auto* overlap = std::get_if<Overlap>(&order)) {
      windows_.at(overlap->part).take_overlap(payload, outbox);
    } else {
      windows_.erase(std::get<Release>(order).part);
    }
  }

 private:
  const PenalisedFit& fit_;
  Workspace& workspace_;
  std::map<std::size_t, Window> windows_;
};

}  // namespace

std::unique_ptr<TaskRunner> make_variation_runner(const PenalisedFit& fit, Workspace& workspace) {
  return std::make_unique<VariationRunner>(fit, workspace);
}

}  // namespace psgd
