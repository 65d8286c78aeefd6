#include "descent/early_stop.hpp"

#include <cmath>

namespace psgd {

void Corner::exchange_state(StateArchive& archive) {
  archive("corner_length", length_);
  archive("corner_square", square_);
  archive("corner_growth", growth);
}

// The corner is where ‖r‖ ‖x‖ is least (Regińska, 1996), among fits that explain 90% of the square.
bool Corner::note(double length, double square, double unexplained) {
  growth = 0;
  if (square > 0.1 * unexplained || length == 0) return false;
  if (length_ == 0 || length * length * square < length_ * length_ * square_) {
    length_ = length;
    square_ = square;
    return true;
  }
  // Each unknown can fit only one value's share of the noise, so a larger fall is signal.
  const double most_noise = 3 * static_cast<double>(fit_.unknowns) / fit_.options.values;
  const double fall = 1 - square / square_;
  if (length >= 3 * length_ && fall <= std::min(0.4, most_noise)) growth = length / length_;
  return false;
}

void NoiseStop::exchange_state(StateArchive& archive) {
  archive("noise_finding", finding_);
  archive("noise_square", square_);
  exchange(archive, "recent", recent_);
  archive("recent_squares", recent_squares_);
  corner_.exchange_state(archive);
  exchange(archive, "corner_x", corner_x_);
  archive("noise_iterations", iterations_);
  archive("progress_excess", progress_.loss);
  archive("progress_iteration", progress_.step);
}

void NoiseStop::restart() {
  finding_ = Finding::none;
  corner_.reset();
  iterations_ = 0;
  progress_ = {};
}

// The noise's true norm is often above the given one, and the plain rule would then run on until x
// has fitted the difference. A step that fits only noise lowers ‖r‖² by about σ², so by Mallows'
// C_p steps pay only while they gain 2 σ² each. One step may gain little by chance, so three are
// judged.
bool NoiseStop::fits_only_noise(double square, bool is_at_aim) {
  constexpr std::size_t judged = 3;
  const Eigen::Index n = fit_.unknowns;
  const double worth = 2 * fit_.delta() * fit_.delta() / fit_.options.values;
  const std::size_t count = recent_squares_.size();
  for (std::size_t k = 0; k < count && (count - k == judged || is_at_aim); ++k) {
    if (recent_squares_[k] - square >= worth * static_cast<double>(count - k)) continue;
    fit_.set_x(recent_.segment(static_cast<Eigen::Index>(k) * n, n));
    square_ = recent_squares_[k];
    return true;
  }
  if (std::sqrt(square) > fit_.noise_ceiling()) return false;
  if (count == judged) recent_squares_.erase(recent_squares_.begin());
  VectorXd longer(std::ssize(recent_squares_) * n + n);
  longer << recent_.tail(longer.size() - n), fit_.x();
  recent_ = std::move(longer);
  recent_squares_.push_back(square);
  return false;
}

bool NoiseStop::note(double square, double length) {
  const StopRules& stop = fit_.stop;
  square_ = square;
  const double aim = fit_.state.found_noise > 0 ? fit_.delta()
                     : stop.has_own_discrepancy ? *stop.discrepancy
                                                : *stop.discrepancy / StopRules::discrepancy_margin;
  const bool is_at_aim = std::sqrt(square) <= std::max(aim, stop.tolerance.value_or(0));
  if ((!stop.has_own_discrepancy && fits_only_noise(square, is_at_aim)) || is_at_aim) {
    finding_ = Finding::at_noise;
    return true;
  }
  // A model's path may turn such a corner for other reasons.
  if (fit_.is_linear) {
    const double data_square = fit_.problem.data_norm * fit_.problem.data_norm;
    if (corner_.note(length, square, data_square)) corner_x_ = fit_.x();
    if (corner_.growth > 0) {
      fit_.set_x(corner_x_);
      square_ = corner_.square();
      finding_ = Finding::past_corner;
      return true;
    }
  }
  const double excess = square - aim * aim;
  if (excess < 0.95 * progress_.loss) progress_ = {excess, iterations_};
  if (++iterations_ > 2 * progress_.step + 100) give_up(square);
  return finding_ != Finding::none;
}

bool NoiseStop::is_out_of_reach() const {
  return finding_ == Finding::stalled && std::sqrt(square_) > fit_.noise_ceiling();
}

Ending NoiseStop::ending() const {
  const double residual = std::sqrt(square_);
  const std::optional<double> goal = fit_.stop.discrepancy;
  if (goal && residual <= *goal) {
    return {StopReason::discrepancy, Verdict::solved,
            fmt::format("the goal is met, as the residual {:.4g} is within the noise level "
                        "tau*delta = {:.4g}",
                        residual, *goal)};
  }
  if (fit_.stop.tolerance && residual <= *fit_.stop.tolerance) return fit_.at_tolerance(residual);
  const bool is_estimated = !goal && finding_ == Finding::at_noise;
  return fit_.by_noise_level(is_estimated ? StopReason::discrepancy : StopReason::stalled, residual,
                             finding_ == Finding::stalled ? "the residual no longer falls"
                                                          : "further steps would only fit noise");
}

}  // namespace psgd
