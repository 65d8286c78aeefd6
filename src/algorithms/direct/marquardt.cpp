// Levenberg-Marquardt, with Moré's scaling, Nielsen's rule for the damping, and the geodesic
// acceleration of Transtrum and Sethna (2012), which follows a curved valley in far fewer steps.
#include "direct/methods.hpp"
#include "direct/statistics.hpp"

namespace psgd {
namespace {

constexpr double first_damping = 1e-3;
constexpr double probe_part = 0.1;  // of a step, at which its curvature is measured
constexpr double most_bend = 0.75;  // the acceleration over the step

class Marquardt final : public PassSolver {
 public:
  explicit Marquardt(const Fit& fit)
      : PassSolver(fit), is_rough_(fit.problem.defaults.has_rough_derivative), statistics_(fit) {}

  void exchange_state(StateArchive& archive) override {
    archive("phase", phase_);
    archive("finding", finding_);
    archive("is_rough", is_rough_);
    archive("factor", packed_);
    exchange(archive, "scales", scales_);
    exchange(archive, "norms", norms_);
    exchange(archive, "first_norms", first_norms_);
    exchange(archive, "step", step_);
    archive("square", square_);
    archive("unevaluable", unevaluable_);
    archive("damping", damping_);
    archive("growth", growth_);
    archive("promise", promise_);
    archive("fall", fall_);
    archive("low_fall", low_fall_);
    archive("flat_steps", flat_steps_);
    archive("highest_rank", highest_rank_);
    archive("idle_unknown", idle_unknown_);
    statistics_.exchange_state(archive);
  }

  [[nodiscard]] Query next() const override {
    const VectorXd x = fit_.x();
    Pass pass{.kind = Pass::Kind::factor, .tolerant = true, .is_rough = is_rough_};
    if (phase_ == Phase::trial) return {pass, fit_.feasible(x + step_)};
    if (phase_ == Phase::probe) {
      const VectorXd probe = x + probe_part * step_;
      pass.kind = Pass::Kind::gradient;
      pass.probe.assign(probe.begin(), probe.end());
    }
    pass.tolerant = phase_ == Phase::probe;
    return {pass, x};
  }

  void take(Sums sums) override {
    if (phase_ == Phase::probe) return accelerate(sums);
    if (phase_ == Phase::trial) return judge_trial(sums);
    if (phase_ == Phase::sharpen) return move_to(fit_.x(), sums, false);
    first_norms_ = scales_ = column_norms(sums.factor);
    move_to(fit_.x(), sums, false);
    // The first step goes straight, which is all that a nearly linear model needs.
    if (phase_ == Phase::probe) phase_ = Phase::trial;
  }

  [[nodiscard]] std::optional<std::string> handover() const override {
    if (phase_ != Phase::regularise) return std::nullopt;
    return "least squares would fit the noise";
  }

  [[nodiscard]] std::optional<Ending> ending() const override {
    if (phase_ != Phase::done) return std::nullopt;
    return statistics_.checked(verdict());
  }

  void describe(Facts& facts) const override { statistics_.describe(facts); }
  void attach(Attachments& attachments) const override { statistics_.attach(attachments); }

 private:
  enum class Phase : std::uint8_t { start, probe, trial, done, regularise, sharpen };
  enum class Finding : std::uint8_t { minimum, near_minimum, stuck, plateau, deficient };

  /// Of the linear model at x; if `damping` is positive, with the rows that hold a step back.
  [[nodiscard]] Factor factor_with(double damping) const {
    Triangle triangle(fit_.unknowns);
    triangle.add_packed(packed_);
    for (Eigen::Index k = 0; k < fit_.unknowns && damping > 0; ++k)
      triangle.new_row()[k] = std::sqrt(damping) * scales_[k];
    triangle.finish();
    return {triangle, fit_.epsilon, fit_.options.values};
  }

  [[nodiscard]] const Factor& undamped() {
    if (!undamped_) undamped_.emplace(factor_with(0));
    return *undamped_;
  }

  [[nodiscard]] VectorXd best_step(const Factor& factor) const {
    const VectorXd none = VectorXd::Zero(fit_.unknowns);
    if (fit_.lower.size() == 0) return factor.solution(none);
    return factor.solution(none, fit_.lower - fit_.x(), fit_.upper - fit_.x());
  }

  /// For a model that has always had a null space, leaves out a step's part in it. A linear one
  /// then ends nearest to its start.
  [[nodiscard]] VectorXd shortest(const Factor& factor, const VectorXd& step) const {
    if (factor.rank() < highest_rank_ || fit_.lower.size() > 0) return step;
    return factor.nearest_alike(step, VectorXd::Zero(fit_.unknowns));
  }

  /// J d, turned like the factor's right-hand side.
  static VectorXd change_by(const Factor& factor, const VectorXd& d) {
    return factor.scaled_matrix() * d.cwiseProduct(factor.norms);
  }

  /// The error of the residual.
  [[nodiscard]] double rounding() const {
    return 8 * fit_.epsilon * (fit_.problem.data_norm + std::sqrt(square_));
  }

  void move_to(const VectorXd& x, const Sums& sums, bool is_slow) {
    fit_.set_x(x);
    packed_ = sums.factor.packed();
    undamped_.reset();
    square_ = sums.square();
    unevaluable_ = sums.total.unevaluable;
    const Factor& factor = undamped();
    norms_ = factor.norms;
    // Slow to fall, or an unknown that loses its effect would be free to run off.
    scales_ = norms_.cwiseMax(scales_ / 2);
    highest_rank_ = std::max(highest_rank_, factor.rank());
    const VectorXd newton = best_step(factor);
    const double fall = change_by(factor, newton).norm();
    fall_ = fall;
    if (fall < 0.9 * low_fall_) {
      low_fall_ = fall;
      flat_steps_ = 0;
    }
    const double residual = std::sqrt(square_);
    // Each digit costs evaluations, and differences have no more than these in a badly conditioned
    // fit. x is then within 10⁻⁶ √values standard errors of the minimum.
    const bool is_as_near_as_differences_tell =
        fit_.problem.defaults.has_rough_derivative && fall <= 1e-6 * residual &&
        newton.cwiseProduct(norms_).norm() <= 1e-6 * x.cwiseProduct(norms_).norm();
    const bool is_over = is_as_near_as_differences_tell ||
                         fall <= std::max(1e-9 * residual, rounding()) || flat_steps_ > 12 ||
                         (fit_.stop.has_own_tolerance && fit_.is_within_tolerance(residual));
    if (is_over) return finish();
    const bool is_near_noise =
        fit_.must_estimate() ? is_slow : residual <= StopRules::modest_excess * fit_.delta();
    if (!is_near_noise || !gives_way(factor)) propose();
  }

  void propose() {
    if (damping_ > 1e30) return finish();
    const Factor& factor = undamped();
    step_ = shortest(factor, best_step(factor_with(damping_)));
    const VectorXd change = change_by(factor, step_);
    promise_ = change.dot(2 * factor.projected_rhs() - change);
    const VectorXd end = fit_.x() + step_;
    const bool is_held = fit_.lower.size() > 0 &&
                         ((end - fit_.lower).minCoeff() <= 0 || (fit_.upper - end).minCoeff() <= 0);
    // The curvature of a short step is lost in rounding, and does not matter.
    const bool is_short = change.norm() < std::max(1e-4 * std::sqrt(square_), 1e7 * rounding());
    phase_ = is_held || is_short ? Phase::trial : Phase::probe;
  }

  /// No verdict rests on a rough derivative.
  void sharpen() {
    is_rough_ = false;
    flat_steps_ = 0;
    low_fall_ = infinity;
    damping_ = std::min(damping_, first_damping);
    growth_ = 2;
    phase_ = Phase::sharpen;
  }

  void reject() {
    // After four failures in a row the derivative is the suspect.
    if (is_rough_ && growth_ >= 16) return sharpen();
    damping_ *= growth_;
    growth_ *= 2;
    propose();
  }

  [[nodiscard]] bool is_sound(const Sums& sums) const {
    return std::isfinite(sums.square()) && sums.total.unevaluable <= unevaluable_;
  }

  void accelerate(const Sums& sums) {
    if (!is_sound(sums)) return reject();
    // Jᵀ of the residual that the linear model expects at the probe, and so Jᵀ F''(step, step).
    const Factor& factor = undamped();
    const VectorXd expected = probe_part * change_by(factor, step_) - factor.projected_rhs();
    const VectorXd linear = (factor.scaled_matrix().transpose() * expected).cwiseProduct(norms_);
    const VectorXd bend =
        factor_with(damping_).solve_normal(2 / (probe_part * probe_part) * (linear - sums.vector));
    if (!(bend.cwiseProduct(scales_).norm() <= most_bend * step_.cwiseProduct(scales_).norm()))
      return reject();
    step_ += shortest(factor, bend) / 2;
    phase_ = Phase::trial;
  }

  void judge_trial(const Sums& sums) {
    if (!is_sound(sums)) return reject();
    const VectorXd norms = column_norms(sums.factor);
    const VectorXd x = fit_.feasible(fit_.x() + step_);
    // An unknown whose effect collapses in one step has run onto a plateau, with no way back. That
    // is in order where a bound has switched a part of the model off.
    const bool meets_bound = fit_.lower.size() > 0 &&
                             ((x - fit_.lower).minCoeff() <= 0 || (fit_.upper - x).minCoeff() <= 0);
    const bool collapses = (norms.array() < 1e-3 * norms_.array()).any() && !meets_bound &&
                           sums.square() > 1e-6 * square_;
    if (!norms.allFinite() || collapses) return reject();
    const double gain = square_ - sums.square();
    const double blur = 2 * rounding() * std::sqrt(square_);
    if (sums.total.unevaluable < unevaluable_) {
      damping_ /= 3;  // the two sums are over different equations
    } else if (promise_ <= blur) {
      // Values cannot tell such a step from a bad one, but the derivative still sees the way.
      if (gain < -blur) return reject();
      if (is_rough_) return sharpen();
      ++flat_steps_;
      damping_ /= 10;
    } else {
      if (gain < 1e-4 * promise_) return reject();
      if (gain > blur) low_fall_ = infinity;
      flat_steps_ = gain > blur ? 0 : flat_steps_ + 1;
      damping_ *= std::max(1.0 / 3, 1 - std::pow(2 * gain / promise_ - 1, 3));
    }
    damping_ = std::max(damping_, 1e-40);
    growth_ = 2;
    move_to(x, sums, gain < 0.01 * square_);
  }

  [[nodiscard]] VectorXd whole_rhs(const Factor& factor) const {
    return factor.projected_rhs() + change_by(factor, fit_.x());
  }

  /// Hands over if the model is ill-posed at this noise. A few parameters that the data hardly
  /// determines are no reason: their standard errors show it.
  bool gives_way(const Factor& factor) {
    if (!fit_.options.has_successor || !(fit_.regularises() || fit_.must_estimate())) return false;
    const VectorXd rhs = whole_rhs(factor);
    const auto delta = fit_.must_estimate() ? estimate_noise(factor, rhs, fit_) : fit_.delta();
    const auto missing = static_cast<double>(fit_.unknowns - factor.rank());
    const Advice advice =
        delta ? advise(factor, rhs, fit_, *delta) : Advice{static_cast<double>(factor.rank())};
    if (missing + advice.freedom_to_drop <
        std::max(few_unknowns, 0.2 * static_cast<double>(fit_.unknowns)))
      return false;
    if (advice.found_noise && !fit_.must_estimate()) fit_.state.found_noise = *advice.found_noise;
    fit_.set_x(fit_.start());
    phase_ = Phase::regularise;
    return true;
  }

  void finish() {
    if (is_rough_) return sharpen();
    const Factor& factor = undamped();
    if (gives_way(factor)) return;
    const VectorXd x = fit_.x();
    const double residual = std::sqrt(square_);
    statistics_.measure(factor, whole_rhs(factor), x, square_);
    const double size = x.cwiseProduct(norms_).norm() + residual;
    const double step = best_step(factor).cwiseProduct(norms_).norm();
    const double digits = std::cbrt(fit_.epsilon);
    if (step <= digits * size && fall_ <= std::max(digits * residual, 1e3 * rounding())) {
      finding_ = Finding::minimum;
    } else {
      finding_ =
          step <= 1e-2 * size && fall_ <= 1e-2 * residual ? Finding::near_minimum : Finding::stuck;
    }
    if (finding_ != Finding::stuck && statistics_.is_deficient() && !fit_.is_linear)
      finding_ = Finding::deficient;
    for (Eigen::Index k = 0; k < fit_.unknowns; ++k) {
      const bool has_vanished = norms_[k] <= 1e-8 * first_norms_[k] && first_norms_[k] > 0 &&
                                norms_[k] * std::abs(x[k]) <= 1e-8 * size;
      if (!has_vanished) continue;
      finding_ = Finding::plateau;
      idle_unknown_ = k;
    }
    phase_ = Phase::done;
  }

  [[nodiscard]] Ending verdict() const {
    const double residual = std::sqrt(square_);
    const auto stalled = [](Verdict own, std::string evidence) {
      return Ending{StopReason::stalled, own, std::move(evidence)};
    };
    if (finding_ == Finding::minimum)
      return fit_.at_least_squares(residual, "a Gauss-Newton step from it is negligible");
    if (fit_.is_within_tolerance(residual)) return fit_.at_tolerance(residual);
    if (finding_ == Finding::plateau) {
      return stalled(
          Verdict::doubtful,
          fmt::format("unknown {} (from 0) has lost its effect on the model, so x lies on "
                      "a plateau; start nearer to the solution, or bound that unknown",
                      idle_unknown_));
    }
    if (finding_ == Finding::deficient) {
      const bool has_lost = statistics_.rank() < highest_rank_ || statistics_.rank() == 0;
      return stalled(
          has_lost ? Verdict::doubtful : Verdict::approximate,
          fmt::format("the derivative has only rank {} of {} at x, which may be a saddle "
                      "and is not unique; try another problem.start, with no zeros and "
                      "no equal values, or a model with fewer unknowns",
                      statistics_.rank(), fit_.unknowns));
    }
    const std::string fact = fmt::format(
        "no step lowers the residual, though the derivative promises {:.2g}% off its square",
        100 * fall_ * fall_ / square_);
    if (finding_ == Finding::near_minimum)
      return stalled(Verdict::approximate, fact + "; the model's own rounding may hide that");
    return stalled(Verdict::doubtful,
                   fact +
                       ": the derivative may be wrong (psgd_mpi check tests it), x may be at "
                       "the edge of where the model is defined (set bounds there), or the "
                       "start is too far off");
  }

  Phase phase_ = Phase::start;
  Finding finding_ = Finding::stuck;
  bool is_rough_;

  // At x.
  Vector packed_;
  std::optional<Factor> undamped_;  ///< made from that when it is first needed
  VectorXd norms_;
  double square_ = 0;
  std::uint64_t unevaluable_ = 0;
  double fall_ = infinity;  ///< ‖J d‖ for the Gauss-Newton step d

  VectorXd scales_;
  double damping_ = first_damping;
  double growth_ = 2;
  VectorXd step_;
  double promise_ = 0;  ///< the fall of the square that the linear model expects of the step
  int flat_steps_ = 0;
  double low_fall_ = infinity;  ///< since the residual last fell

  VectorXd first_norms_;
  Eigen::Index highest_rank_ = 0;
  Eigen::Index idle_unknown_ = 0;
  Statistics statistics_;
};

}  // namespace

PassStyle lm_style() {
  return {.name = "lm",
          .solver = [](const Fit& fit) -> std::unique_ptr<PassSolver> {
            return std::make_unique<Marquardt>(fit);
          },
          .require = require_room_for_factors};
}

}  // namespace psgd
