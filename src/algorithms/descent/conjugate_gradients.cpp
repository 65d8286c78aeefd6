// The server holds only vectors as long as x, so a checkpoint has all of the state, and a step
// needs a single pass over the matrix. The recurrences lose accuracy with the square of the
// condition number, so the method runs in rounds, each from a gradient that is computed anew.
#include "descent/column_units.hpp"
#include "descent/early_stop.hpp"
#include "descent/methods.hpp"
#include "problem/derivative.hpp"

namespace psgd {
namespace {

/// The smallest eigenvalue of the Lanczos matrix that a round's coefficients make. It approaches
/// that of AᵀA from above.
double smallest_ritz_value(const std::vector<double>& alphas, const std::vector<double>& betas) {
  const auto lies_below_all = [&](double shift) {
    double pivot = 1 / alphas[0] - shift;
    for (std::size_t k = 1; k < alphas.size() && pivot > 0; ++k) {
      const double carried = betas[k - 1] / alphas[k - 1];
      pivot = 1 / alphas[k] + carried - shift - carried / alphas[k - 1] / pivot;
    }
    return pivot > 0;
  };
  double shift = 1 / std::ranges::max(alphas);
  while (shift > 1e-20 / alphas[0] && !lies_below_all(shift)) shift /= 1.5;
  return shift;
}

class ConjugateGradients final : public PassSolver {
 public:
  explicit ConjugateGradients(const Fit& fit) : PassSolver(fit), noise_stop_(fit), corner_(fit) {}

  void exchange_state(StateArchive& archive) override {
    archive("phase", phase_);
    archive("next_phase", next_phase_);
    archive("task", task_);
    archive("finding", finding_);
    exchange(archive, "units", units_);
    exchange(archive, "is_used", is_used_);
    exchange(archive, "iterate", y_);
    exchange(archive, "gradient", gradient_);
    exchange(archive, "direction", direction_);
    archive("alphas", alphas_);
    archive("betas", betas_);
    for (const auto& [name, field] :
         {std::pair("square", &square_), std::pair("round_square", &round_square_),
          std::pair("best_square", &best_square_), std::pair("moved", &moved_),
          std::pair("largest", &largest_), std::pair("smallest", &smallest_),
          std::pair("error", &error_), std::pair("growth", &growth_), std::pair("passes", &passes_),
          std::pair("most_passes", &most_passes_)})
      archive(name, *field);
    archive("rounds", rounds_);
    archive("has_columns", has_columns_);
    fit_.regularises() ? noise_stop_.exchange_state(archive) : corner_.exchange_state(archive);
  }

  [[nodiscard]] Query next() const override {
    using enum Pass::Kind;
    if (phase_ == Phase::start) return {{gradient}, fit_.x()};
    if (phase_ == Phase::columns) return {{column_squares}, fit_.x()};
    if (phase_ == Phase::step) return {{normal_product}, unscaled(direction_)};
    return {{task_ == Task::probe ? normal_product : gradient}, unscaled(y_)};
  }

  void take(Sums sums) override {
    ++passes_;
    if (phase_ == Phase::start) {
      y_ = fit_.x();
      begin_round(sums.vector, sums.square());
    } else if (phase_ == Phase::columns) {
      take_columns(without_vanishing(sums.vector));
    } else if (phase_ == Phase::round) {
      begin_round(unscaled(sums.vector), sums.square());
    } else {
      step(unscaled(sums.vector), sums.square());
    }
    // The columns cost a pass, so a system that converges fast has them measured only afterwards.
    if (!has_columns_ &&
        (fit_.regularises() ? is_slow_for_noise() : phase_ != Phase::step || alphas_.size() == 12))
      next_phase_ = std::exchange(phase_, Phase::columns);
  }

  [[nodiscard]] std::optional<double> expected_square() const override {
    if (phase_ == Phase::start) return std::nullopt;
    if (phase_ == Phase::done && fit_.regularises()) return noise_stop_.square();
    return task_ == Task::solve ? square_ : best_square_;
  }

  [[nodiscard]] std::optional<std::string> handover() const override {
    if (!fit_.options.has_successor ||
        (phase_ == Phase::done && verdict().verdict == Verdict::solved))
      return std::nullopt;
    if (phase_ == Phase::done) return "the matrix is too ill-conditioned for conjugate gradients";
    if (passes_ < fit_.options.most_passes) return std::nullopt;
    return fmt::format("{} passes have cost as much as a factor", passes_);
  }

  [[nodiscard]] std::optional<Ending> ending() const override {
    return phase_ == Phase::done && !handover() ? std::optional(verdict()) : std::nullopt;
  }

 private:
  enum class Phase : std::uint8_t { start, columns, round, step, done };
  /// Scaled columns give another solution than that of least norm if there are many. So a solve
  /// for a zero right-hand side from a random start then probes for a null space. If there is one,
  /// the system is solved again without scaling.
  enum class Task : std::uint8_t { solve, probe, least_norm };
  enum class Finding : std::uint8_t { bounded_error, tolerance, not_least_norm };

  [[nodiscard]] VectorXd unscaled(const VectorXd& v) const {
    return units_.size() == 0 ? v : v.cwiseQuotient(units_);
  }
  /// Below this, rounding makes up the gradient. A step along it might leave the row space.
  [[nodiscard]] double gradient_floor(double moved) const {
    return 50 * fit_.epsilon * (largest_ * moved + std::sqrt(largest_ * square_));
  }
  /// An error in the scaled unknowns over this bounds the relative error in the user's units too.
  [[nodiscard]] double size() const {
    const bool is_scaled = units_.size() > 0 && task_ == Task::solve;
    return std::max(is_scaled ? units_.minCoeff() * unscaled(y_).norm() : y_.norm(),
                    1e-6 * std::sqrt(square_ / largest_));
  }
  [[nodiscard]] double error_bound() const {
    return gradient_.isZero(0) ? 0 : gradient_.norm() / smallest_ / size();
  }

  void take_columns(const VectorXd& squares) {
    has_columns_ = true;
    // Scaling must not let a weak column put more noise into its unknown than a tenth of the
    // others' size.
    const double typical = fit_.x().norm() / std::sqrt(static_cast<double>(fit_.unknowns));
    const double least = fit_.regularises() && typical > 0
                             ? 10 * fit_.delta() / std::sqrt(fit_.options.values) / typical
                             : 0;
    units_ = units_of_columns(squares.cwiseMax(least * least));
    is_used_ = (squares.array() > 0).cast<double>();
    if (units_.size() == 0) {
      phase_ = next_phase_;
      return;
    }
    begin_task(Task::solve, fit_.x().cwiseProduct(units_));
    largest_ = 1;
    growth_ = 0;
    corner_.reset();
    noise_stop_.restart();
  }

  void begin_task(Task task, VectorXd from) {
    task_ = task;
    y_ = std::move(from);
    rounds_ = 0;
    largest_ = 0;
    smallest_ = infinity;
    phase_ = Phase::round;
  }

  void begin_round(VectorXd gradient, double square) {
    gradient_ = std::move(gradient);
    round_square_ = square_ = square;
    if (rounds_ == 0 && fit_.regularises() && noise_stop_.note(square_, y_.norm()))
      return stop_for_noise();
    if (meets_own_tolerance()) return end_task(Finding::tolerance);
    error_ = error_bound();
    // The size of a whole round's correction is the better measure of the error before it.
    if (rounds_ > 1 && !alphas_.empty()) error_ = std::min(error_, moved_ / size());
    if ((rounds_ > 0 && error_ <= fit_.accuracy()) || gradient_.norm() <= gradient_floor(0) ||
        rounds_ == 8)
      return end_task(Finding::bounded_error);
    moved_ = rounds_++ == 0 ? y_.norm() : 0;
    direction_ = -gradient_;
    alphas_.clear();
    betas_.clear();
    phase_ = Phase::step;
  }

  void step(const VectorXd& product, double curvature) {
    const double length = direction_.norm();
    if (!std::isfinite(curvature))
      throw solver_error("the squares of the matrix overflow; choose other units");
    largest_ = std::max(largest_, curvature / (length * length));
    if (curvature <= 4 * fit_.epsilon * largest_ * length * length) {
      alphas_.clear();
      smallest_ = fit_.epsilon * largest_;
      error_ = error_bound();
      return end_task(Finding::bounded_error);
    }
    const double before = gradient_.squaredNorm();
    const double alpha = before / curvature;
    y_ += alpha * direction_;
    gradient_ += alpha * product;
    const double after = gradient_.squaredNorm();
    direction_ = after / before * direction_ - gradient_;
    square_ = std::max(square_ - alpha * before, after / largest_);
    moved_ += alpha * length;
    alphas_.push_back(alpha);
    betas_.push_back(after / before);
    if (task_ == Task::solve) fit_.set_x(unscaled(y_));

    // A square that has fallen this far has lost its digits, and rules on it must not use it.
    const bool is_watched = fit_.regularises() || fit_.stop.has_own_tolerance;
    const bool is_blurred = square_ < std::pow(fit_.epsilon, 0.6) * round_square_;
    if (!is_blurred && ends_early()) return;
    if (task_ != Task::solve && passes_ > most_passes_) return finish(Finding::not_least_norm, 0);
    if (task_ == Task::probe && y_.norm() < 1e-4) return finish(Finding::bounded_error, 0);
    if ((is_watched && is_blurred) || std::sqrt(after) <= gradient_floor(moved_) ||
        (rounds_ > 1 && error_bound() <= fit_.accuracy() / 10)) {
      smallest_ = std::min(smallest_, smallest_ritz_value(alphas_, betas_));
      if (is_watched && is_blurred) rounds_ = 0;
      phase_ = Phase::round;
    }
  }

  [[nodiscard]] bool meets_own_tolerance() const {
    return task_ != Task::probe && fit_.stop.has_own_tolerance &&
           fit_.is_within_tolerance(std::sqrt(square_));
  }

  bool ends_early() {
    if (fit_.regularises()) {
      if (noise_stop_.note(square_, y_.norm())) stop_for_noise();
    } else if (meets_own_tolerance()) {
      end_task(Finding::tolerance);
    } else if (task_ == Task::solve && fit_.is_unwarned()) {
      corner_.note(y_.norm(), square_, std::pow(fit_.problem.data_norm, 2));
      growth_ = std::max(growth_, corner_.growth);
      if (growth_ > 1000) phase_ = Phase::done;  // no more passes can save this x
    }
    return phase_ != Phase::step;
  }

  /// Ill-posed problems reach their noise in tens of steps, so this points to mixed units.
  [[nodiscard]] bool is_slow_for_noise() const {
    return phase_ == Phase::step && passes_ >= 300 && std::sqrt(square_) > 2 * fit_.noise_ceiling();
  }

  void stop_for_noise() {
    phase_ = noise_stop_.is_out_of_reach() && !has_columns_ ? Phase::columns : Phase::done;
  }

  void finish(Finding finding, double error) {
    finding_ = finding;
    error_ = error;
    square_ = best_square_;
    phase_ = Phase::done;
  }

  void end_task(Finding finding) {
    if (fit_.regularises()) {
      noise_stop_.give_up(square_);
      return stop_for_noise();
    }
    if (!has_columns_) {
      phase_ = Phase::round;
      return;
    }
    const bool is_sound = finding == Finding::tolerance || error_ <= 10 * fit_.accuracy();
    // Rounding moves x along a null space, if there is one, by about this part of its length.
    const bool may_drift =
        fit_.epsilon * largest_ / smallest_ > 10 * fit_.accuracy() && finding != Finding::tolerance;
    if (task_ == Task::least_norm) {
      // A few heavy rows may make up the norm of the data, so allow little more than its rounding.
      const double slack = std::pow(fit_.epsilon, 0.65) * fit_.problem.data_norm +
                           fit_.accuracy() * std::sqrt(best_square_);
      if (!is_sound ||
          (finding != Finding::tolerance && std::sqrt(square_) > std::sqrt(best_square_) + slack))
        return finish(Finding::not_least_norm, 0);
      fit_.set_x(y_);
      if (may_drift) return finish(Finding::not_least_norm, 0);
    }
    if (task_ != Task::probe) best_square_ = square_;
    if (task_ != Task::probe && ((units_.size() == 0 && !may_drift) || !is_sound))
      return finish(finding, error_);
    if (task_ == Task::solve) {
      // x is found, so what follows must not use up the default budget and make it doubtful.
      const double allowed = fit_.stop.has_own_budget ? infinity : fit_.passes_left() / 2;
      most_passes_ = passes_ + std::min(100 * passes_ + 1000, allowed);
    }
    if (task_ == Task::solve && fit_.options.values >= is_used_.sum()) {
      const Vector random = random_vector(Precision::f64, y_.size(), 0);
      return begin_task(Task::probe, to_eigen(random).cwiseProduct(is_used_));
    }
    if (units_.size() == 0) return finish(Finding::not_least_norm, 0);
    units_ = {};
    begin_task(Task::least_norm, fit_.start());
  }

  [[nodiscard]] Ending verdict() const {
    if (fit_.regularises()) return noise_stop_.ending();
    const double residual = std::sqrt(square_);
    const bool is_single = fit_.problem.description().precision == Precision::f32;
    if (growth_ > 0) return Fit::dominated_by_noise(StopReason::stalled, growth_);
    if (finding_ == Finding::not_least_norm) {
      return {
          StopReason::least_squares, is_single ? Verdict::doubtful : Verdict::approximate,
          fmt::format("x fits the data as well as any that this precision can tell apart, but it "
                      "may be neither the only one nor that of least norm; {}",
                      is_single ? "set method.precision = \"double\""
                                : "remove dependent columns, or give rows and columns like units")};
    }
    if (fit_.stop.has_own_tolerance && fit_.is_within_tolerance(residual))
      return fit_.at_tolerance(residual);
    if (error_ <= 10 * fit_.accuracy()) {
      return fit_.at_least_squares(
          residual, "the gradient and the estimated condition show no error that matters");
    }
    const bool is_close = error_ <= 1e-2 || (fit_.is_within_tolerance(residual) && !is_single);
    return {
        StopReason::stalled, is_close ? Verdict::approximate : Verdict::doubtful,
        fmt::format("the matrix is so ill-conditioned that the relative error of x is bounded "
                    "only by {:.2g}; for noisy data give a level in [noise] or set noise.estimate "
                    "= true, and for exact data try method.{}",
                    error_, is_single ? "precision = \"double\"" : "name = \"qr\"")};
  }

  Phase phase_ = Phase::start;
  Phase next_phase_ = Phase::done;  ///< after the columns, unless they call for scaling
  Task task_ = Task::solve;
  Finding finding_ = Finding::bounded_error;
  bool has_columns_ = false;
  VectorXd units_;    ///< empty without scaling
  VectorXd is_used_;  ///< 0 for a column of zeros

  // In the scaled unknowns.
  VectorXd y_;
  VectorXd gradient_;
  VectorXd direction_;
  double square_ = 0;
  double largest_ = 0;  ///< estimates of AᵀA's eigenvalues
  double smallest_ = infinity;
  double error_ = infinity;

  // Of this round.
  std::vector<double> alphas_;
  std::vector<double> betas_;
  double round_square_ = 0;
  double moved_ = 0;
  int rounds_ = 0;

  double best_square_ = 0;  ///< at the run's x, while another task is under way
  double passes_ = 0;
  double most_passes_ = infinity;
  double growth_ = 0;
  NoiseStop noise_stop_;
  Corner corner_;
};

void require_no_bounds(const Planning& planning) {
  if (!planning.problem.description().has_bounds()) return;
  throw planning.choices.job.error_at(
      "method.name", "cg takes no bounds; use \"lbfgs\" or \"qr\", or leave the key out");
}

}  // namespace

PassStyle cg_style() {
  return {.name = "cg",
          .needs_matrix = true,
          .server_copies = 14,
          .solver = [](const Fit& fit) -> std::unique_ptr<PassSolver> {
            return std::make_unique<ConjugateGradients>(fit);
          },
          .require = require_no_bounds};
}

}  // namespace psgd
