#include "descent/bfgs_path.hpp"

#include <cmath>

namespace psgd {

void BfgsPath::exchange_state(StateArchive& archive) {
  exchange(archive, "units", units_);
  exchange(archive, "gradient", gradient_);
  archive("square", square_);
  archive("unevaluable", unevaluable_);
  for (std::size_t k = 0; k < memory; ++k) {
    exchange(archive, fmt::format("step_{}", k), steps_[k]);
    exchange(archive, fmt::format("change_{}", k), changes_[k]);
  }
  archive("least_curvature", least_curvature_);
  archive("most_curvature", most_curvature_);
  exchange(archive, "direction", direction_);
  archive("reach", reach_);
  archive("trials", trials_);
  archive("has_shrunk", has_shrunk_);
}

void BfgsPath::restart() {
  gradient_ = {};
  steps_ = changes_ = {};
}

void BfgsPath::set_units(VectorXd units) {
  const bool is_alike =
      units.size() == units_.size() &&
      (units.size() == 0 || units.cwiseQuotient(units_).array().log().abs().maxCoeff() < 1);
  if (is_alike) return;
  units_ = std::move(units);
  least_curvature_ = infinity;
  most_curvature_ = 0;
  if (!is_at_start()) find_direction();
}

double BfgsPath::length_of(const VectorXd& v) const {
  return units_.size() == 0 ? v.norm() : v.cwiseProduct(units_).norm();
}

double BfgsPath::gradient_norm() const {
  const VectorXd free = gradient_.cwiseProduct(fit_.free_at(fit_.x(), gradient_));
  return units_.size() == 0 ? free.norm() : free.cwiseQuotient(units_).norm();
}

double BfgsPath::size() const { return length_of(fit_.x()) + std::sqrt(square_ / most_curvature_); }

double BfgsPath::imbalance() const {
  const double norm = gradient_norm();
  return norm == 0 ? 0 : most_curvature_ > 0 ? norm / most_curvature_ / size() : infinity;
}

double BfgsPath::error_bound() const {
  const double own = imbalance();
  return own == 0 || own == infinity ? own : own * most_curvature_ / least_curvature_;
}

VectorXd BfgsPath::trial() const {
  return is_at_start() ? fit_.x() : fit_.feasible(fit_.x() + reach_ * direction_);
}

void BfgsPath::find_direction() {
  const VectorXd free = fit_.free_at(fit_.x(), gradient_);
  const VectorXd metric =
      units_.size() == 0 ? free : VectorXd(free.cwiseQuotient(units_.cwiseAbs2()));
  VectorXd q = gradient_.cwiseProduct(free);
  // Without a curvature to go by, the projective step.
  const double pull = q.cwiseProduct(metric).dot(q);
  double scale = pull > 0 ? square_ / pull : 0;
  std::array<double, memory> inverse{};
  std::array<double, memory> parts{};
  bool is_newest = true;
  for (std::size_t k = 0; k < memory && steps_[k].size() > 0; ++k) {
    const double curvature = steps_[k].cwiseProduct(free).dot(changes_[k]);
    if (!(curvature > 1e-3 * steps_[k].dot(changes_[k]))) continue;
    if (std::exchange(is_newest, false))
      scale = curvature / changes_[k].cwiseProduct(metric).dot(changes_[k]);
    inverse[k] = 1 / curvature;
    parts[k] = inverse[k] * steps_[k].dot(q);
    q -= parts[k] * changes_[k].cwiseProduct(free);
  }
  q = scale * q.cwiseProduct(metric);
  for (std::size_t k = memory; k-- > 0;) {
    if (inverse[k] > 0)
      q += (parts[k] - inverse[k] * changes_[k].dot(q)) * steps_[k].cwiseProduct(free);
  }
  direction_ = -q;
  reach_ = 1;
  trials_ = 0;
  has_shrunk_ = false;
}

void BfgsPath::accept(const VectorXd& point, const Sums& sums) {
  if (!is_at_start() && sums.total.unevaluable == unevaluable_) {
    VectorXd step = point - fit_.x();
    VectorXd change = sums.vector - gradient_;
    if (const double product = step.dot(change); product > 0) {
      const double curvature = product / std::pow(length_of(step), 2);
      // Old steps were taken elsewhere, so what they found fades.
      least_curvature_ = std::min(curvature, least_curvature_ * (fit_.is_linear ? 1 : 1.02));
      most_curvature_ = std::max(curvature, most_curvature_ / (fit_.is_linear ? 1 : 1.02));
      std::shift_right(steps_.begin(), steps_.end(), 1);
      std::shift_right(changes_.begin(), changes_.end(), 1);
      steps_[0] = std::move(step);
      changes_[0] = std::move(change);
    }
  }
  fit_.set_x(point);
  gradient_ = sums.vector;
  square_ = sums.square();
  unevaluable_ = sums.total.unevaluable;
  find_direction();
}

BfgsPath::Event BfgsPath::retry(double factor) {
  has_shrunk_ = has_shrunk_ || factor < 1;
  reach_ *= factor;
  if (++trials_ < 40 && trial() != fit_.x()) return Event::searching;
  if (steps_[0].size() == 0) return Event::stuck;
  steps_ = changes_ = {};
  find_direction();
  return Event::searching;
}

BfgsPath::Event BfgsPath::take(const Sums& sums) {
  const VectorXd point = trial();
  if (is_at_start()) {
    if (!sums.vector.allFinite())
      throw solver_error("the gradient at the start overflows; choose other units");
    accept(point, sums);
    return Event::moved;
  }
  if (!std::isfinite(sums.square() + sums.vector.squaredNorm()) ||
      sums.total.unevaluable > unevaluable_)
    return retry(0.2);
  // Of half the square, at the two ends of the step.
  const VectorXd step = point - fit_.x();
  const double slope = gradient_.dot(step);
  const double last_slope = sums.vector.dot(step);
  if (!(slope < 0)) return retry(0.2);
  double rise = (sums.square() - square_) / 2;
  // Near the solution the values drown in rounding long before the slopes (Hager and Zhang, 2005).
  const double blur =
      100 * fit_.epsilon * std::sqrt(square_) * (std::sqrt(square_) + fit_.problem.data_norm);
  if (std::abs(rise) <= blur) rise = (slope + last_slope) / 2;
  if (sums.total.unevaluable == unevaluable_) {
    if (rise > 1e-4 * slope) return retry(std::clamp(slope / (2 * (slope - rise)), 0.01, 0.5));
    // For a matrix, the exact minimum along the line makes these the iterates of conjugate
    // gradients.
    const bool is_off = fit_.is_linear && trials_ == 0 && std::abs(last_slope) > -0.2 * slope;
    if (is_off && last_slope > slope) return retry(std::min(100.0, slope / (slope - last_slope)));
    if (last_slope < 0.9 * slope && !has_shrunk_ && trials_ < 8) return retry(4);
  }
  accept(point, sums);
  return Event::moved;
}

}  // namespace psgd
