#include "tomography/tomography.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "numerics/gaps.hpp"
#include "projection/stack_projector.hpp"
#include "tomography/evaluator.hpp"

namespace psgd {
namespace {

Description describe(const Geometry& geometry, const std::optional<Cone>& cone,
                     const Views& views) {
  Description description{.equations = views.slices * views.views,
                          .precision = views.values.precision(),
                          .bounds = {.lower = 0}};
  description.set_shape({cone ? cone->height : views.slices, geometry.size, geometry.size});
  description.block_size = geometry.size * geometry.size;
  return description;
}

}  // namespace

TomographyShard::TomographyShard(Geometry own_geometry, std::optional<Cone> own_cone,
                                 AxisLine own_axis, Views own_views)
    : Shard(describe(own_geometry, own_cone, own_views)),
      geometry(std::move(own_geometry)),
      cone(own_cone),
      axis(own_axis),
      views(std::move(own_views)) {
  form_bunches();
  for (std::size_t i = 0; i < size(); ++i)
    has_gaps_.push_back(count_gaps(views.values[views.extent(i)]) > 0);
}

void TomographyShard::form_bunches() {
  const Range own = views.own_slices();
  const auto is_whole = [&](std::size_t slice) {
    return views.equations_of(slice).size() == views.views;
  };
  for (std::size_t first = own.begin, end = first; first < own.end; first = end) {
    ++end;
    while (end < own.end && is_whole(first) && is_whole(end) && center_of(end) == center_of(first))
      ++end;
    const std::size_t rows = end - first;
    const std::size_t count = cone ? 1
                              : rows < StackProjector::fewest_slices
                                  ? rows
                                  : ceil_div(rows, StackProjector::most_slices);
    for (std::size_t k = 0; k < count; ++k) {
      const Range bunch{first + rows * k / count, first + rows * (k + 1) / count};
      bunches_.insert(bunches_.end(), bunch.size(), bunch);
    }
  }
}

// Slices with one centre are projected together, and a sixteenth of a pixel does not show.
double TomographyShard::center_of(std::size_t slice) const {
  const double exact = axis.at(static_cast<double>(views.numbers[slice]));
  return axis.tilt == 0 ? exact : std::round(8 * exact) / 8;
}

Geometry TomographyShard::geometry_of(std::size_t slice) const {
  Geometry own = geometry;
  own.center = center_of(slice);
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
  for (const std::size_t i : equations) {
    const std::size_t row = views.places[i].slice;
    const Range slices = cone ? cone->slices_of({row, row + 1}, geometry) : Range{row, row + 1};
    ranges.push_back({extent_of(slices.begin).begin, extent_of(slices.end).begin});
  }
}

std::vector<Group> TomographyShard::groups() const {
  std::vector<Group> all;
  for (std::size_t k = 0; k < bunches_.size(); k += bunches_[k].size())
    all.push_back({views.equations_of(bunches_[k].end - 1).end, bunches_[k].size()});
  return all.empty() ? Shard::groups() : all;
}

std::unique_ptr<Evaluator> TomographyShard::evaluator() const {
  return cone ? cone_evaluator(*this) : slice_evaluator(*this);
}

void TomographyShard::leave_out(std::size_t i, std::span<double> values) const {
  if (has_gaps_[i]) zero_at_gaps(views.values[views.extent(i)], view_of(values));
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
