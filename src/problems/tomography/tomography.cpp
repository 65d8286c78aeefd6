#include "tomography/tomography.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "numerics/fourier.hpp"
#include "numerics/gaps.hpp"
#include "numerics/kernels.hpp"
#include "projection/projector.hpp"

namespace psgd {
namespace {

class TomographyEvaluator final : public Evaluator {
 public:
  explicit TomographyEvaluator(const TomographyShard& own)
      : Evaluator(own),
        own_(own),
        projector_(own.geometry_of(own.views.slices / 2), own.description.precision) {}

  bool forward(std::size_t i, View x, std::span<double> out) override {
    if (!holds_slice_) load(i, x);
    projector_.project(view(i), out);
    own_.leave_out(i, out);
    return true;
  }

  bool add_adjoint(std::size_t i, View /*x*/, std::span<const double> w, MutableView out) override {
    std::vector<double> used(w.begin(), w.end());
    own_.leave_out(i, used);
    aim_at(i);
    projector_.clear();
    projector_.back_project(view(i), used);
    projector_.add_to(out[slice(i)]);
    return true;
  }

  void weigh(std::size_t i, std::span<double> r) override {
    if (!own_.gains.empty()) fourier_.filter(r, own_.gains);
    own_.leave_out(i, r);
  }

  void take_steps(Stepper& stepper, std::span<const std::size_t> equations, MutableView x,
                  Bounds bounds) override {
    if (!projector_.is_vectorised()) return Evaluator::take_steps(stepper, equations, x, bounds);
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
    std::vector<std::size_t> equations(shard.size());
    std::iota(equations.begin(), equations.end(), 0);
    Measurement total;
    sweep_slices(std::move(equations), x, gradient, [&](std::size_t i) {
      const Squares squares = *find_residual(i, x);
      total.residual_square += squares.plain;
      total.weighted_square += squares.weighted;
    });
    return total;
  }

  std::size_t add_responses(std::span<const std::size_t> equations, View x, const Response& respond,
                            MutableView out) override {
    sweep_slices({equations.begin(), equations.end()}, x, out, [&](std::size_t i) {
      weighted_residual_.resize(shard.values_in(i));
      forward(i, x, weighted_residual_);
      respond_in_place(respond, i, weighted_residual_);
      own_.leave_out(i, weighted_residual_);
    });
    return 0;
  }

 private:
  /// `find(i)` leaves in `weighted_residual_` what is projected back into `out`, unless that is
  /// empty.
  template <class Find>
  void sweep_slices(std::vector<std::size_t> equations, View x, MutableView out, Find&& find) {
    std::ranges::stable_sort(equations, {}, [&](std::size_t i) {
      return std::pair(slice(i).begin, projector_.uses_columns(view(i)));
    });
    for_each_slice(equations, x, [&](std::span<const std::size_t> own) {
      std::vector<std::vector<double>> residuals;
      for (const std::size_t i : own) {
        find(i);
        if (out.size != 0) residuals.push_back(weighted_residual_);
      }
      if (out.size == 0) return;
      projector_.clear();
      for (std::size_t k = own.size(); k-- > 0;)
        projector_.back_project(view(own[k]), residuals[k]);
      projector_.add_to(out[slice(own.front())]);
    });
  }

  [[nodiscard]] std::size_t view(std::size_t i) const { return own_.view(i); }
  [[nodiscard]] Range slice(std::size_t i) const { return own_.slice(i); }

  void aim_at(std::size_t i) {
    projector_.set_center(own_.axis.at(static_cast<double>(own_.views.places[i].slice)));
  }
  void load(std::size_t i, View x) {
    aim_at(i);
    projector_.load(x[slice(i)]);
  }

  /// Calls `action` for each run of equations of one slice, with that slice in the projector.
  template <class Action>
  void for_each_slice(std::span<const std::size_t> equations, View x, Action&& action) {
    holds_slice_ = true;
    while (!equations.empty()) {
      const auto end = std::ranges::find_if(
          equations, [&](std::size_t i) { return slice(i) != slice(equations.front()); });
      load(equations.front(), x);
      action(equations.first(end - equations.begin()));
      equations = equations.subspan(end - equations.begin());
    }
    holds_slice_ = false;
  }

  const TomographyShard& own_;
  Projector projector_;
  bool holds_slice_ = false;
  Fourier fourier_;
};

Description describe(const Geometry& geometry, const Views& views) {
  Description description{.equations = views.slices * views.views,
                          .precision = views.values.precision(),
                          .bounds = {.lower = 0}};
  description.set_shape({views.slices, geometry.size, geometry.size});
  description.block_size = geometry.size * geometry.size;
  return description;
}

}  // namespace

TomographyShard::TomographyShard(Geometry own_geometry, AxisLine own_axis, Views own_views)
    : Shard(describe(own_geometry, own_views)),
      geometry(std::move(own_geometry)),
      axis(own_axis),
      views(std::move(own_views)) {}

Geometry TomographyShard::geometry_of(std::size_t slice) const {
  Geometry own = geometry;
  own.center = axis.at(static_cast<double>(slice));
  return own;
}

void TomographyShard::data(std::size_t i, std::span<double> out) const {
  copy(views.values[views.extent(i)], view_of(out));
  leave_out(i, out);
}

void TomographyShard::count_variances(std::size_t i, std::span<double> out) const {
  // A ray that lost all but this part of its photons is no less certain than one that lost all.
  constexpr double darkest = 1e-4;
  Sinogram own(1, out.size());
  copy(views.values[views.extent(i)], view_of(own.values));
  std::vector<double> passed = filled(std::move(own)).values;
  for (double& value : passed) value = std::clamp(std::exp(-value), darkest, 1 / darkest);
  const std::size_t first = (views.places[i].slice - views.places.front().slice) * out.size();
  for (std::size_t k = 0; k < out.size(); ++k) {
    const double around = passed[k] + passed[k - std::min<std::size_t>(k, 1)] +
                          passed[std::min(k + 1, out.size() - 1)];
    out[k] = 3 / around / (views.beam.empty() ? 1 : views.beam[first + k]);
  }
  leave_out(i, out);
}

void TomographyShard::weights(std::size_t i, std::span<double> out) const {
  std::ranges::fill(out, 1);
  if (!model_variances.empty()) {
    count_variances(i, out);
    for (double& value : out)
      value = 1 / (count_unit * value + model_variances[views.places[i].slice]);
  }
  leave_out(i, out);
}

void TomographyShard::touched(std::span<const std::size_t> equations,
                              std::vector<Range>& ranges) const {
  for (const std::size_t i : equations) ranges.push_back(slice(i));
}

std::vector<std::size_t> TomographyShard::group_ends() const {
  std::vector<std::size_t> ends;
  for (std::size_t i = 1; i < size(); ++i) {
    if (slice(i) != slice(i - 1)) ends.push_back(i);
  }
  ends.push_back(size());
  return ends;
}

std::unique_ptr<Evaluator> TomographyShard::evaluator() const {
  return std::make_unique<TomographyEvaluator>(*this);
}

Range TomographyShard::slice(std::size_t i) const {
  const std::size_t pixels = geometry.size * geometry.size;
  return {views.places[i].slice * pixels, (views.places[i].slice + 1) * pixels};
}

void TomographyShard::leave_out(std::size_t i, std::span<double> values) const {
  zero_at_gaps(views.values[views.extent(i)], view_of(values));
}

double TomographyShard::set_ramp(double frequency) {
  const std::size_t length = std::bit_ceil(std::max<std::size_t>(4, views.detectors * 3 / 2));
  double mean = 0;
  for (std::size_t k = 0; k <= length / 2; ++k) {
    const double cycles = static_cast<double>(k * views.detectors) / static_cast<double>(length);
    gains.push_back(std::min(1.0, (cycles + 0.35) / frequency));
    mean += (k == 0 || 2 * k == length ? 1 : 2) * gains.back() / static_cast<double>(length);
  }
  return mean;
}

}  // namespace psgd
