#include "direct/statistics.hpp"

#include "direct/spectrum.hpp"

namespace psgd {
namespace {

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
  if (!fit_.is_unwarned() || rank_ == 0 || is_plainly_sound) return;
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
  // Below that, the two solutions may both be reasonable.
  constexpr double plainly = 2;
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

double freedom_to_drop(const Factor& factor, const VectorXd& rhs, const Fit& fit, double delta) {
  if (factor.rank() == 0) return 0;
  const Spectrum spectrum = scaled_spectrum(factor, rhs, fit);
  const Spectrum::Filter filter = spectrum.best_for(delta / std::sqrt(fit.options.values));
  return spectrum.gains_from(filter) ? static_cast<double>(factor.rank()) - filter.kept.sum() : 0;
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
