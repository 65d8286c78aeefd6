#include "tomography/tomography.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "numerics/fourier.hpp"
#include "numerics/kernels.hpp"
#include "tomography/projector.hpp"
#include "tomography/tuning.hpp"

namespace psgd {
namespace {

class Tomography final : public Problem {
 public:
  Tomography(Geometry geometry, Views views)
      : views_(std::move(views)), projector_(std::move(geometry), views_.values.precision()) {}

  [[nodiscard]] std::size_t size() const override { return views_.places.size(); }
  [[nodiscard]] std::size_t id(std::size_t i) const override {
    return views_.places[i].slice * views_.views + view(i);
  }
  [[nodiscard]] std::size_t values_in(std::size_t /*i*/) const override { return views_.detectors; }

  void data(std::size_t i, std::span<double> out) const override {
    copy(views_.values[views_.extent(i)], view_of(out));
    leave_out(i, out);
  }
  void set_data(std::size_t i, std::span<const double> y) override {
    copy(view_of(y), views_.values[views_.extent(i)]);
  }

  bool forward(std::size_t i, View x, std::span<double> out) override {
    if (!holds_slice_) projector_.load(x[slice(i)]);
    projector_.project(view(i), out);
    leave_out(i, out);
    return true;
  }

  bool add_adjoint(std::size_t i, View /*x*/, std::span<const double> w, MutableView out) override {
    std::vector<double> used(w.begin(), w.end());
    leave_out(i, used);
    projector_.clear();
    projector_.back_project(view(i), used);
    projector_.add_to(out[slice(i)]);
    return true;
  }

  void touched(std::span<const std::size_t> equations, std::vector<Range>& ranges) const override {
    for (const std::size_t i : equations) ranges.push_back(slice(i));
  }
  [[nodiscard]] std::vector<std::size_t> group_ends() const override {
    std::vector<std::size_t> ends;
    for (std::size_t i = 1; i < size(); ++i) {
      if (slice(i) != slice(i - 1)) ends.push_back(i);
    }
    ends.push_back(size());
    return ends;
  }

  void weigh(std::size_t i, std::span<double> r) override {
    if (!gains_.empty()) fourier_.filter(r, gains_);
    leave_out(i, r);
  }
  [[nodiscard]] double used_values(std::size_t i) const override {
    return views_.values[views_.extent(i)].visit([](auto y) {
      return static_cast<double>(
          std::ranges::count_if(y, [](auto value) { return !std::isnan(value); }));
    });
  }
  [[nodiscard]] double weight_trace(std::size_t i) const override {
    return mean_gain_ * used_values(i);
  }

  void study_data(Collective& collective) override { sample_ = views_.sample(collective); }
  std::optional<Misfit> estimate_misfit(Collective& collective) override {
    std::array<double, 2> variances{};
    for (std::size_t k = 0; k < sample_.size() && collective.is_root; ++k) {
      variances[0] +=
          noise_variance(sample_[k], projector_.geometry) / static_cast<double>(sample_.size());
      variances[1] +=
          finest_power(sample_[k], views_.detectors) / static_cast<double>(sample_.size());
    }
    collective.reduce(variances);
    // An edge's spectrum falls like 1 / f³. What lies beyond the finest detail, and so beyond any
    // image on this grid, is then a quarter of the power that is seen there.
    return Misfit{std::sqrt(variances[0]),
                  std::sqrt(0.25 * std::max(0.0, variances[1] - variances[0]))};
  }
  void adapt_to_misfit(Job& job, double relative) override {
    const auto ramp = tune_tomography(job, projector_.geometry, relative, description.defaults);
    if (!ramp) return;
    const std::size_t length = std::bit_ceil(std::max<std::size_t>(4, views_.detectors * 3 / 2));
    mean_gain_ = 0;
    for (std::size_t k = 0; k <= length / 2; ++k) {
      const double cycles = static_cast<double>(k * views_.detectors) / static_cast<double>(length);
      gains_.push_back(std::min(1.0, (cycles + 0.35) / *ramp));
      mean_gain_ +=
          (k == 0 || 2 * k == length ? 1 : 2) * gains_.back() / static_cast<double>(length);
    }
  }
  Attachments attachments(View /*x*/, const Measurement& /*total*/) override {
    const Array shown{
        {views_.views, views_.detectors},
        converted(view_of(filled(sample_[sample_.size() / 2], views_.detectors)), Precision::f32)};
    return {.arrays = {{"preview/data", shown}}};
  }

  void take_steps(Stepper& stepper, std::span<const std::size_t> equations, MutableView x,
                  Bounds bounds) override {
    if (!projector_.is_vectorised()) return Problem::take_steps(stepper, equations, x, bounds);
    for_each_slice(equations, x, [&](std::span<const std::size_t> own) {
      for (const std::size_t i : own) {
        const double square = find_residual(i, x)->weighted;
        const double length =
            stepper.length(i, square,
                           stepper.needs_gradient(i, square)
                               ? projector_.gradient_square(view(i), weighted_residual_)
                               : 0);
        if (length != 0)
          stepper.tally.gain += projector_.descend(view(i), weighted_residual_, length, bounds);
      }
      projector_.store(x[slice(own.front())]);
    });
  }

  Measurement sweep(View x, MutableView gradient) override {
    std::vector<std::size_t> equations(size());
    std::iota(equations.begin(), equations.end(), 0);
    std::ranges::stable_sort(equations, {}, [&](std::size_t i) {
      return std::pair(slice(i).begin, projector_.uses_columns(view(i)));
    });
    Measurement total;
    for_each_slice(equations, x, [&](std::span<const std::size_t> own) {
      std::vector<std::vector<double>> residuals;
      for (const std::size_t i : own) {
        const Squares squares = *find_residual(i, x);
        total.residual_square += squares.plain;
        total.weighted_square += squares.weighted;
        if (gradient.size != 0) residuals.push_back(weighted_residual_);
      }
      if (gradient.size == 0) return;
      projector_.clear();
      for (std::size_t k = own.size(); k-- > 0;)
        projector_.back_project(view(own[k]), residuals[k]);
      projector_.add_to(gradient[slice(own.front())]);
    });
    return total;
  }

 private:
  [[nodiscard]] std::size_t view(std::size_t i) const { return views_.places[i].view; }
  [[nodiscard]] Range slice(std::size_t i) const {
    const std::size_t pixels = projector_.geometry.size * projector_.geometry.size;
    return {views_.places[i].slice * pixels, (views_.places[i].slice + 1) * pixels};
  }

  void leave_out(std::size_t i, std::span<double> values) const {
    views_.values[views_.extent(i)].visit([&](auto y) {
      for (std::size_t k = 0; k < y.size(); ++k) values[k] = std::isnan(y[k]) ? 0 : values[k];
    });
  }

  /// Calls `action` for each run of equations of one slice, with that slice in the projector.
  template <class Action>
  void for_each_slice(std::span<const std::size_t> equations, View x, Action&& action) {
    holds_slice_ = true;
    while (!equations.empty()) {
      const auto end = std::ranges::find_if(
          equations, [&](std::size_t i) { return slice(i) != slice(equations.front()); });
      projector_.load(x[slice(equations.front())]);
      action(equations.first(end - equations.begin()));
      equations = equations.subspan(end - equations.begin());
    }
    holds_slice_ = false;
  }

  Views views_;
  Projector projector_;
  bool holds_slice_ = false;
  std::vector<double> gains_;
  double mean_gain_ = 1;
  Fourier fourier_;
  std::vector<Sinogram> sample_;
};

}  // namespace

std::unique_ptr<Problem> make_tomography(Geometry geometry, Views views) {
  Description description{.equations = views.slices * views.views,
                          .precision = views.values.precision()};
  description.set_shape({views.slices, geometry.size, geometry.size});
  description.block_size = geometry.size * geometry.size;
  auto problem = std::make_unique<Tomography>(std::move(geometry), std::move(views));
  problem->description = description;
  return problem;
}

}  // namespace psgd
