#include "projection/projector.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {

Projector::Projector(Geometry scan_geometry, Precision precision)
    : geometry_(std::move(scan_geometry)),
      canvas_(precision, geometry_.size),
      beam_(geometry_, 0, uses_columns(0)) {
  for (std::size_t view = 0; view < geometry_.angles.size(); ++view)
    is_vectorised_ = is_vectorised_ && beam_of(view).is_narrow();
}

void Projector::set_center(double center) {
  if (std::exchange(geometry_.center, center) != center) beam_view_ = SIZE_MAX;
}

bool Projector::uses_columns(std::size_t view) const {
  return crosses_columns(geometry_, view, geometry_.detector_middle());
}

const Beam& Projector::beam_of(std::size_t view) {
  if (std::exchange(beam_view_, view) != view) beam_ = Beam(geometry_, view, uses_columns(view));
  return beam_;
}

void Projector::load(View slice) {
  canvas_.by_columns = false;
  for (std::size_t row = 0; row < canvas_.size; ++row)
    copy(slice[{row * canvas_.size, (row + 1) * canvas_.size}], canvas_.line(row));
}

void Projector::clear() { fill(canvas_.storage, 0); }

void Projector::store(MutableView slice) {
  turn(canvas_, false);
  for (std::size_t row = 0; row < canvas_.size; ++row)
    copy(canvas_.line(row), slice[{row * canvas_.size, (row + 1) * canvas_.size}]);
}

void Projector::add_to(MutableView slice) {
  turn(canvas_, false);
  for (std::size_t row = 0; row < canvas_.size; ++row)
    add_scaled(1, canvas_.line(row), slice[{row * canvas_.size, (row + 1) * canvas_.size}]);
}

template <class Real, class Action>
void Projector::trace(std::size_t view, Action&& action) {
  const auto size = static_cast<double>(canvas_.size);
  for (const bool by_columns : {canvas_.by_columns, !canvas_.by_columns}) {
    const Beam beam(geometry_, view, by_columns);
    for (std::size_t k = 0; k < beam.rays.size(); ++k) {
      const std::size_t detector = beam.is_reversed ? beam.rays.size() - 1 - k : k;
      if (crosses_columns(geometry_, view, static_cast<double>(detector)) != by_columns) continue;
      turn(canvas_, by_columns);
      const Ray ray = beam.rays[k];
      Real* pixels = canvas_.line(0).as<Real>().data();
      for (std::size_t line = 0; line < canvas_.size; ++line, pixels += canvas_.stride) {
        const double along =
            ray.position + ray.slope * (static_cast<double>(line) - (size - 1) / 2);
        if (along <= -1 || along >= size) continue;
        const auto right = static_cast<std::size_t>(along + 1);
        const double share = along + 1 - static_cast<double>(right);
        if (right > 0) action(detector, pixels[right - 1], (1 - share) * ray.length);
        if (right < canvas_.size) action(detector, pixels[right], share * ray.length);
      }
    }
  }
}

void Projector::project(std::size_t view, std::span<double> out) {
  if (is_vectorised_) return psgd::project(canvas_, beam_of(view), out);
  std::ranges::fill(out, 0);
  with_real(canvas_.storage.precision(), [&]<class Real>(Real /*zero*/) {
    trace<Real>(view, [&](std::size_t detector, Real pixel, double weight) {
      out[detector] += weight * pixel;
    });
  });
}

void Projector::back_project(std::size_t view, std::span<const double> w) {
  descend(view, w, -1, {});
}

double Projector::gradient_square(std::size_t view, std::span<const double> w) {
  return back_projection_square(canvas_, beam_of(view), w);
}

double Projector::descend(std::size_t view, std::span<const double> w, double length,
                          Bounds bounds) {
  if (is_vectorised_) return add_back_projection(canvas_, beam_of(view), w, -length, bounds);
  with_real(canvas_.storage.precision(), [&]<class Real>(Real /*zero*/) {
    trace<Real>(view, [&](std::size_t detector, Real& pixel, double weight) {
      pixel -= static_cast<Real>(length * weight * w[detector]);
    });
  });
  double clipped = 0;
  for (std::size_t line = 0; line < canvas_.size && bounds.any(); ++line)
    clipped += add_scaled_clipped(0, canvas_.line(line), canvas_.line(line), bounds);
  return clipped;
}

}  // namespace psgd
