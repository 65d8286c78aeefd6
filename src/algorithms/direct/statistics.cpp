#include "direct/statistics.hpp"

#include "direct/spectrum.hpp"

namespace psgd {
namespace {

/// Noise of this many times the signal's length dominates x. With less, both solutions may serve.
constexpr double plainly = 2;

Spectrum scaled_spectrum(const Factor& factor, const VectorXd& rhs, const Fit& fit) {
  return {factor, VectorXd::Ones(fit.unknowns), rhs, fit.options.values};
}

double spare_values(const Factor& factor, const Fit& fit) {
  return fit.options.values - static_cast<double>(factor.rank());
}

/// So many that the least-squares residual is all the evidence of the noise that is needed.
bool has_many_spare_values(const Factor& factor, const Fit& fit) {
  return 2 * spare_values(factor, fit) >= fit.options.values;
}

/// For many spare values. Their noise is the least-squares residual, and only that in the fitted
/// directions is unknown. A level that misses the sum by over two standard deviations of the latter
/// gives way, unless it is so high that the user must want a smoother x.
std::optional<double> better_level(const Factor& factor, const VectorXd& rhs, const Fit& fit,
                                   double delta) {
  const double found = *estimate_noise(factor, rhs, fit);
  const double spread = std::sqrt(2 * static_cast<double>(factor.rank())) / fit.options.values;
  const bool agrees = std::abs(delta * delta - found * found) <= 2 * spread * found * found;
  return agrees || delta > 1.5 * found ? std::nullopt : std::optional(found);
}

/// Where conjugate gradients from the start would meet the noise level.
VectorXd stopped_early(const Factor& factor, const Fit& fit, double delta) {
  const Eigen::MatrixXd matrix = factor.scaled_matrix() * factor.norms.asDiagonal();
  VectorXd x = fit.start();
  VectorXd residual = factor.projected_rhs() - matrix * x;
  VectorXd direction = VectorXd::Zero(x.size());
  double before = infinity;
  for (Eigen::Index k = 0;
       k < x.size() && residual.squaredNorm() + factor.least_square > delta * delta; ++k) {
    const VectorXd pull = matrix.transpose() * residual;
    direction = pull + pull.squaredNorm() / before * direction;
    before = pull.squaredNorm();
    const VectorXd change = matrix * direction;
    if (change.isZero(0)) break;
    x += before / change.squaredNorm() * direction;
    residual -= before / change.squaredNorm() * change;
  }
  return x;
}

/// On a mildly ill-posed problem, early stopping may lose more signal than it keeps noise out. The
/// square of the two solutions' distance is then over twice that of all the noise in least squares,
/// and six standard deviations above it. Noise in under five directions varies too much for that.
bool stopping_loses_signal(const Factor& factor, const Spectrum& spectrum, const Fit& fit,
                           double delta) {
  const double directions = spectrum.noisy_directions();
  if (!fit.is_linear || fit.lower.size() > 0 || factor.rank() < fit.unknowns || directions < 5)
    return false;
  const VectorXd gap = factor.solution(fit.start()) - stopped_early(factor, fit, delta);
  return gap.squaredNorm() > std::max(2.0, 1 + 6 * std::sqrt(2 / directions)) * delta * delta /
                                 fit.options.values * factor.standard_errors().squaredNorm();
}

}  // namespace

void Statistics::exchange_state(StateArchive& archive) {
  archive("rank", rank_);
  archive("condition", condition_);
  exchange(archive, "standard_errors", errors_);
  archive("noise_over_signal", noise_over_signal_);
}

void Statistics::measure(const Factor& factor, const VectorXd& rhs, const VectorXd& x,
                         double square) {
  rank_ = factor.rank();
  condition_ = factor.condition();
  const double spare = spare_values(factor, fit_);
  const double sigma = fit_.problem.noise ? fit_.delta() / std::sqrt(fit_.options.values)
                                          : std::sqrt(square / std::max(1.0, spare));
  if (fit_.problem.noise || spare > 0) {
    errors_ = factor.standard_errors();
    errors_ = errors_.array().isFinite().select(sigma * errors_, infinity);
  }

  const double length = x.cwiseProduct(factor.norms).norm();
  const bool is_plainly_sound = spare >= 8 && sigma * factor.noise_gain() <= 0.2 * length;
  // With a level, a method that has a successor has given way by now if it had to.
  const bool is_unguarded =
      fit_.is_unwarned() || (fit_.regularises() && !fit_.options.has_successor);
  if (!is_unguarded || rank_ == 0 || is_plainly_sound) return;
  const Spectrum spectrum = scaled_spectrum(factor, rhs, fit_);
  const Spectrum::Filter filter = spectrum.cross_validated();
  const bool is_regression = has_many_spare_values(factor, fit_) &&
                             static_cast<double>(rank_) - filter.kept.sum() < few_unknowns;
  if (is_regression || !spectrum.separates_noise(filter)) return;
  noise_over_signal_ = spectrum.dropped_over_kept(filter);
  if (fit_.lower.size() == 0) return;
  // Bounds may have kept the noise out. What they let in is still at right angles to the signal.
  const double unbounded = factor.solution(x).cwiseProduct(factor.norms).norm();
  const double signal = unbounded / std::hypot(1, noise_over_signal_);
  if (fit_.is_linear)
    noise_over_signal_ = std::sqrt(std::max(0.0, std::pow(length / signal, 2) - 1));
}

Ending Statistics::checked(Ending ending) const {
  if (!(noise_over_signal_ >= plainly) || ending.verdict == Verdict::doubtful) return ending;
  return Fit::dominated_by_noise(ending.reason, std::hypot(1, noise_over_signal_));
}

void Statistics::describe(Facts& facts) const {
  if (condition_ == 0) return;
  facts["rank"] = static_cast<double>(rank_);
  facts["condition"] = condition_;
}

void Statistics::attach(Attachments& attachments) const {
  if (errors_.size() == 0) return;
  attachments.arrays["standard_errors"] = {fit_.problem.description().shape,
                                           Vector::copy_of(view_of(errors_))};
}

Advice advise(const Factor& factor, const VectorXd& rhs, const Fit& fit, double delta) {
  if (factor.rank() == 0) return {};
  const double values = fit.options.values;
  const bool is_tall = has_many_spare_values(factor, fit);
  Advice advice;
  if (is_tall) advice.found_noise = better_level(factor, rhs, fit, delta);
  delta = advice.found_noise.value_or(delta);
  // Early stopping works in the user's units, which for a model's parameters mean nothing.
  const Spectrum spectrum = fit.is_linear ? Spectrum(factor, factor.norms, rhs, values)
                                          : scaled_spectrum(factor, rhs, fit);
  Spectrum::Filter filter = spectrum.best_for(delta / std::sqrt(values));
  const Spectrum::Filter validated = spectrum.cross_validated();
  const double found = std::sqrt(validated.square / validated.freedom * values);
  if (!is_tall && found > std::max(delta, fit.noise_ceiling()) &&
      spectrum.separates_noise(validated) &&
      spectrum.dropped_over_kept(validated, filter) >= plainly) {
    advice.found_noise = found;
    filter = validated;
  } else if (stopping_loses_signal(factor, spectrum, fit, delta)) {
    return {};
  }
  // With few spare values the spectrum understates what early stopping gains, so there least
  // squares must also be well-conditioned, or have three digits that the noise leaves alone.
  const double length =
      factor.solution(VectorXd::Zero(fit.unknowns)).cwiseProduct(factor.norms).norm();
  const bool is_exposed = fit.is_linear && !is_tall && factor.condition() > 10 &&
                          delta / std::sqrt(values) * factor.noise_gain() > 1e-3 * length;
  if (is_exposed || spectrum.variance_over(filter) > 1.1)
    advice.freedom_to_drop = static_cast<double>(factor.rank()) - filter.kept.sum();
  // In a regression, a few unknowns that the data hardly determines are no reason: their standard
  // errors show it.
  if (is_tall && fit.is_linear && advice.freedom_to_drop < few_unknowns) return {};
  return advice;
}

std::optional<double> estimate_noise(const Factor& factor, const VectorXd& rhs, const Fit& fit) {
  const double values = fit.options.values;
  if (has_many_spare_values(factor, fit))
    return std::sqrt(factor.least_square / spare_values(factor, fit) * values);
  const Spectrum spectrum(factor, factor.norms, rhs, values);
  const Spectrum::Filter filter = spectrum.cross_validated();
  if (!spectrum.separates_noise(filter)) return std::nullopt;
  return std::sqrt(filter.square / filter.freedom * values);
}

}  // namespace psgd
