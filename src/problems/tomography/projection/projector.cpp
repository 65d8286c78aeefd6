#include "projection/projector.hpp"

#include "numerics/kernels.hpp"

namespace psgd {

Projector::Projector(Geometry scan_geometry, Precision precision)
    : geometry_(std::move(scan_geometry)),
      canvas_(precision, geometry_.size),
      beam_(geometry_, 0, uses_columns(0)) {
  for (std::size_t view = 0; view < geometry_.angles.size() && !wide_; ++view) {
    if (beam_of(view).is_narrow()) continue;
    wide_gradient_ = wide_.emplace(geometry_, false, precision);
    wide_->clear(1);
  }
}

void Projector::set_center(double center) {
  if (std::exchange(geometry_.center, center) == center) return;
  beam_view_ = SIZE_MAX;
  grams_.clear();
  if (wide_) wide_->geometry.center = wide_gradient_->geometry.center = center;
}

bool Projector::uses_columns(std::size_t view) const {
  return crosses_columns(geometry_, view, geometry_.detector_middle());
}

const Beam& Projector::beam_of(std::size_t view) {
  if (std::exchange(beam_view_, view) != view) beam_ = Beam(geometry_, view, uses_columns(view));
  return beam_;
}

void Projector::load(View slice) {
  if (wide_) return wide_->load({&slice, 1});
  canvas_.by_columns = false;
  for (std::size_t row = 0; row < canvas_.size; ++row)
    copy(slice[{row * canvas_.size, (row + 1) * canvas_.size}], canvas_.line(row));
}

void Projector::clear() { wide_ ? wide_->clear(1) : fill(canvas_.storage, 0); }

void Projector::store(MutableView slice) {
  if (wide_) return wide_->store({&slice, 1});
  turn(canvas_, false);
  for (std::size_t row = 0; row < canvas_.size; ++row)
    copy(canvas_.line(row), slice[{row * canvas_.size, (row + 1) * canvas_.size}]);
}

void Projector::add_to(MutableView slice) {
  if (wide_) return wide_->add_to({&slice, 1});
  turn(canvas_, false);
  for (std::size_t row = 0; row < canvas_.size; ++row)
    add_scaled(1, canvas_.line(row), slice[{row * canvas_.size, (row + 1) * canvas_.size}]);
}

void Projector::project(std::size_t view, std::span<double> out) {
  wide_ ? wide_->project({&view, 1}, out) : psgd::project(canvas_, beam_of(view), out);
}

void Projector::back_project(std::size_t view, std::span<const double> w) {
  descend(view, w, -1, {});
}

double Projector::gradient_square(std::size_t view, std::span<const double> w) {
  const Precision precision = canvas_.storage.precision();
  if (wide_) {
    if (gradient_.empty()) gradient_ = Vector(precision, canvas_.size * canvas_.size);
    wide_gradient_->clear(1);
    wide_gradient_->back_project({&view, 1}, w);
    wide_gradient_->store(std::array{gradient_.view()});
    return squared_norm(gradient_);
  }
  if (!grams_.contains(view)) {
    // With rays much closer than the pixels, all views' would outweigh the data many times.
    if (!grams_.empty() && grams_.begin()->second.bands() > 4) grams_.clear();
    grams_.try_emplace(view, beam_of(view), canvas_.size, precision);
  }
  return grams_.at(view).square(w);
}

double Projector::descend(std::size_t view, std::span<const double> w, double length,
                          Bounds bounds) {
  if (!wide_) return add_back_projection(canvas_, beam_of(view), w, -length, bounds);
  std::vector<double> scaled(w.begin(), w.end());
  scale(view_of(scaled), -length);
  return wide_->back_project({&view, 1}, scaled, bounds);
}

}  // namespace psgd
