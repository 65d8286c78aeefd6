#include "numerics/kernels.hpp"
#include "projection/projector.hpp"
#include "tomography/evaluator.hpp"

namespace psgd {
namespace {

class SliceEvaluator final : public ScanEvaluator {
 public:
  explicit SliceEvaluator(const TomographyShard& own)
      : ScanEvaluator(own),
        width_(own.views.detectors),
        single_(own.geometry_of(own.views.slices / 2), own.description.precision),
        stack_(own.geometry, single_.is_narrow(), own.description.precision) {}

  void take_steps(Stepper& stepper, std::span<const std::size_t> equations, MutableView x,
                  Bounds bounds) override {
    while (!equations.empty()) {
      const Range bunch = own_.bunch_of(slice(equations.front()));
      const auto run =
          leading(equations, [&](std::size_t i) { return own_.bunch_of(slice(i)) == bunch; });
      equations = equations.subspan(run.size());
      // A batch may begin in the middle of a view.
      const bool is_abreast =
          bunch.size() > 1 && abreast(run.subspan(std::min(abreast(run), run.size() - 1))) > 1;
      if (is_abreast && bounds.lower <= 0 && bounds.upper >= 0) {
        step_abreast(stepper, run, bunch, x, bounds);
        continue;
      }
      for (auto rest = run; !rest.empty();) {
        const auto own = of_first_slice(rest);
        rest = rest.subspan(own.size());
        step_alone(stepper, own, x, bounds);
      }
    }
  }

 private:
  using Equations = std::span<const std::size_t>;

  [[nodiscard]] std::size_t view(std::size_t i) const { return own_.view(i); }
  [[nodiscard]] std::size_t slice(std::size_t i) const { return own_.views.places[i].slice; }

  static Equations leading(Equations equations, const auto& belongs) {
    return equations.first(std::ranges::find_if_not(equations, belongs) - equations.begin());
  }
  [[nodiscard]] Equations of_first_slice(Equations equations) const {
    return leading(equations, [&](std::size_t i) { return slice(i) == slice(equations.front()); });
  }

  void load(std::size_t i, View x) {
    single_.set_center(own_.center_of(slice(i)));
    single_.load(x[own_.extent_of(slice(i))]);
  }

  void step_alone(Stepper& stepper, Equations equations, MutableView x, Bounds bounds) {
    load(equations.front(), x);
    values_.resize(width_);
    for (const std::size_t i : equations) {
      single_.project(view(i), values_);
      const double length = length_of_step(stepper, i, values_);
      if (length != 0) stepper.tally.gain += single_.descend(view(i), values_, length, bounds);
    }
    single_.store(x[own_.extent_of(slice(equations.front()))]);
  }

  /// Turns the projection into the weighted residual.
  double length_of_step(Stepper& stepper, std::size_t i, std::span<double> values) {
    own_.leave_out(i, values);
    const double square = weigh_residual(i, values).weighted;
    return stepper.length(
        i, square,
        stepper.needs_gradient(i, square) ? single_.gradient_square(view(i), values) : 0);
  }

  void step_abreast(Stepper& stepper, Equations equations, Range bunch, MutableView x,
                    Bounds bounds) {
    std::vector<MutableView> slices;
    for (std::size_t own = bunch.begin; own < bunch.end; ++own)
      slices.push_back(x[own_.extent_of(own)]);
    single_.set_center(stack_.geometry.center = own_.center_of(bunch.begin));
    stack_.load(std::vector<View>(slices.begin(), slices.end()));
    values_.resize(bunch.size() * width_);
    for (std::vector<double> moves; !equations.empty();) {
      const Equations together = equations.first(abreast(equations));
      equations = equations.subspan(together.size());
      const std::size_t own_view = view(together.front());
      stack_.project({&own_view, 1}, values_);
      moves.assign(values_.size(), 0);
      for (const std::size_t i : together) {
        const std::size_t first = (slice(i) - bunch.begin) * width_;
        const std::span own(&values_[first], width_);
        const double length = length_of_step(stepper, i, own);
        add_scaled(-length, view_of(own), view_of(std::span(&moves[first], width_)));
      }
      stepper.tally.gain += stack_.back_project({&own_view, 1}, moves, bounds);
    }
    stack_.store(slices);
  }

  void back_project(std::size_t i, std::span<const double> w, MutableView out) override {
    single_.set_center(own_.center_of(slice(i)));
    single_.clear();
    single_.back_project(view(i), w);
    single_.add_to(out[own_.extent_of(slice(i))]);
  }

  void pass(Equations given, View x, MutableView out, Company company,
            const Visit& visit) override {
    std::vector<std::size_t> sorted(given.begin(), given.end());
    std::ranges::sort(sorted);
    for (Equations equations = sorted; !equations.empty();) {
      std::vector<Equations> together{of_first_slice(equations)};
      equations = equations.subspan(together.front().size());
      while (company != Company::none && !equations.empty() &&
             together.size() < StackProjector::most_slices &&
             are_alike(together.front(), of_first_slice(equations))) {
        together.push_back(equations.first(together.front().size()));
        equations = equations.subspan(together.front().size());
      }
      if (company == Company::always || together.size() >= StackProjector::fewest_slices) {
        pass_together(together, x, out, visit);
      } else {
        for (const Equations own : together) pass_alone(own, x, out, visit);
      }
    }
  }

  [[nodiscard]] bool are_alike(Equations a, Equations b) const {
    const auto view_of_equation = [&](std::size_t i) { return view(i); };
    return own_.center_of(slice(a.front())) == own_.center_of(slice(b.front())) &&
           std::ranges::equal(a, b, {}, view_of_equation, view_of_equation);
  }

  void pass_alone(Equations given, View x, MutableView out, const Visit& visit) {
    std::vector<std::size_t> equations(given.begin(), given.end());
    load(equations.front(), x);
    std::stable_partition(equations.begin(), equations.end(),
                          [&](std::size_t i) { return !single_.uses_columns(view(i)); });
    values_.resize(equations.size() * width_);
    const auto values_of = [&](std::size_t k) { return std::span(&values_[k * width_], width_); };
    for (std::size_t k = 0; k < equations.size(); ++k) {
      single_.project(view(equations[k]), values_of(k));
      own_.leave_out(equations[k], values_of(k));
      visit(equations[k], values_of(k));
    }
    if (out.size == 0) return;
    single_.clear();
    for (std::size_t k = equations.size(); k-- > 0;)
      single_.back_project(view(equations[k]), values_of(k));
    single_.add_to(out[own_.extent_of(slice(equations.front()))]);
  }

  void pass_together(const std::vector<Equations>& slices, View x, MutableView out,
                     const Visit& visit) {
    std::vector<View> from;
    std::vector<MutableView> to;
    for (const Equations own : slices) {
      from.push_back(x[own_.extent_of(slice(own.front()))]);
      if (out.size != 0) to.push_back(out[own_.extent_of(slice(own.front()))]);
    }
    stack_.geometry.center = own_.center_of(slice(slices.front().front()));
    for (std::size_t first = 0; first < slices.front().size(); first += views_a_pass) {
      std::vector<std::size_t> views(std::min(views_a_pass, slices.front().size() - first));
      for (std::size_t k = 0; k < views.size(); ++k) views[k] = view(slices.front()[first + k]);
      values_.resize(views.size() * slices.size() * width_);
      if (first == 0 || out.size != 0) stack_.load(from);
      stack_.project(views, values_);
      for (std::size_t k = 0; k < views.size() * slices.size(); ++k) {
        const std::size_t i = slices[k % slices.size()][first + k / slices.size()];
        own_.leave_out(i, {&values_[k * width_], width_});
        visit(i, {&values_[k * width_], width_});
      }
      if (out.size == 0) continue;
      stack_.clear(slices.size());
      stack_.back_project(views, values_);
      stack_.add_to(to);
    }
  }

  const std::size_t width_;
  Projector single_;
  StackProjector stack_;
  std::vector<double> values_;
};

}  // namespace

std::unique_ptr<Evaluator> slice_evaluator(const TomographyShard& shard) {
  return std::make_unique<SliceEvaluator>(shard);
}

}  // namespace psgd
