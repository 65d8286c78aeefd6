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
  if (!spectrum.separates_noise(filter)) return;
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
  const Spectrum spectrum = scaled_spectrum(factor, rhs, fit);
  Spectrum::Filter filter = spectrum.best_for(delta / std::sqrt(values));
  const Spectrum::Filter validated = spectrum.cross_validated();
  const double found = std::sqrt(validated.square / validated.freedom * values);
  Advice advice;
  if (found > std::max(delta, fit.noise_ceiling()) && spectrum.separates_noise(validated) &&
      spectrum.dropped_over_kept(validated, filter) >= plainly) {
    advice.higher_noise = found;
    filter = validated;
  }
  if (spectrum.gains_from(filter))
    advice.freedom_to_drop = static_cast<double>(factor.rank()) - filter.kept.sum();
  return advice;
}

std::optional<double> estimate_noise(const Factor& factor, const VectorXd& rhs, const Fit& fit) {
  const double values = fit.options.values;
  const double spare = spare_values(factor, fit);
  // With as many spare values as that, the least-squares residual is all the evidence needed.
  if (2 * spare >= values) return std::sqrt(factor.least_square / spare * values);
  const Spectrum spectrum(factor, factor.norms, rhs, values);
  const Spectrum::Filter filter = spectrum.cross_validated();
  if (!spectrum.separates_noise(filter)) return std::nullopt;
  return std::sqrt(filter.square / filter.freedom * values);
}

}  // namespace psgd
