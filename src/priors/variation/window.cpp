#include "variation/window.hpp"

#include <algorithm>

#include "numerics/golden_order.hpp"
#include "numerics/kernels.hpp"
#include "protocol/encoding.hpp"

namespace psgd {

Window::Window(const PenalisedFit& fit, std::size_t part, const Workspace& workspace,
               std::shared_ptr<Addressed> addressed)
    : grid_(fit.grid),
      problem_(workspace.problem),
      part_(fit.parts[part]),
      member_(part_.members[part_.index_of(workspace.index)]),
      scales_(fit.scales[part_.image]),
      given_curvatures_(fit.curvatures),
      extent_(fit.extent(part_.image)),
      misfit_(fit, part_, problem_),
      addressed_(std::move(addressed)),
      gradient_(addressed_->gradients[extent_]),
      curvatures_(new_array()) {
  for (std::size_t k = 0; k <= grid_.directions(); ++k) storage_.push_back(new_array());
  iterates_ = {
      storage_.front(), addressed_->ahead[extent_], {storage_.begin() + 1, storage_.end()}};
}

void Window::begin(const Leg& leg, const Payload& payload) {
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
}

void Window::begin_pass(std::vector<std::size_t>& equations, MutableView ones) {
  for (const Range& range : member_.window) fill(gradient_[range], 0);
  if (leg_.finds_curvatures) {
    for (const Range& range : member_.window) fill(ones[extent_][range], 1);
    std::ranges::copy(part_.own, std::back_inserter(equations));
    return;
  }
  if (step_ % leg_.batches == 0) {
    // After a failure the leg is lost, and the model is spared what follows from it.
    if (!std::isfinite(report_.last.residual_square)) return;
    report_.all.add(std::exchange(report_.last, {}));
  }
  misfit_.add_batch(leg_, order_[step_ % leg_.batches], equations);
}

void Window::respond(std::size_t i, MutableView values) {
  leg_.finds_curvatures ? misfit_.respond_for_curvature(leg_, i, values)
                        : misfit_.respond(leg_, i, values, report_.last);
}

Message Window::overlap() const {
  return {Reply{encode<VariationReply>(Overlap{leg_.part})},
          Payload(Bundle()
                      .add({gradient_}, member_.gradient_out)
                      .add(iterates_.all(), member_.lent)
                      .pack())};
}

void Window::take_overlap(const Payload& payload) {
  const bool is_whole =
      region_size(member_.gradient_in) == gradient_.size && member_.margin.empty();
  if (!is_whole)
    Bundle()
        .add({gradient_}, member_.gradient_in)
        .add(iterates_.all(), member_.margin)
        .unpack(payload.values);
  use_gradient(is_whole ? payload.values : gradient_);
}

Message Window::report() {
  report_.all.add(report_.last);
  return {Reply{encode<VariationReply>(report_)},
          Payload(Bundle().add(iterates_.all(), member_.owned).pack())};
}

void Window::use_gradient(View gradient) {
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

Variation Window::variation() const {
  Variation sums;
  for (const Range& rows : member_.owned_rows) {
    const auto around = std::ranges::lower_bound(member_.window_rows, rows.end, {}, &Range::end);
    sums.add(variation_of(grid_, rows, around->end, iterates_.x, leg_.penalty.rounding));
  }
  return sums;
}

/// A pixel that the equations hardly see would take huge steps; it gets those of one that is seen
/// in part.
void Window::set_curvatures(View sums) {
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

}  // namespace psgd
