#include <bit>

#include "descent/bfgs_path.hpp"
#include "descent/column_units.hpp"
#include "descent/early_stop.hpp"
#include "descent/methods.hpp"

namespace psgd {
namespace {

/// Follows a BfgsPath to a least-squares solution, to a noise level, or for as many steps as
/// predict held-out values best.
class Lbfgs final : public PassSolver {
 public:
  explicit Lbfgs(const Fit& fit) : PassSolver(fit), path_(fit), noise_stop_(fit), corner_(fit) {}

  void exchange_state(StateArchive& archive) override {
    archive("task", task_);
    archive("needs_columns", needs_columns_);
    archive("is_scaled", is_scaled_);
    archive("is_done", is_done_);
    archive("is_checked", is_checked_);
    archive("iterations", iterations_);
    archive("chosen_iterations", chosen_iterations_);
    archive("held_squares", held_squares_);
    archive("first_square", first_square_);
    archive("low_square", low_square_);
    archive("low_imbalance", low_imbalance_);
    archive("low_iteration", low_iteration_);
    archive("idle_unknowns", idle_unknowns_);
    exchange(archive, "origin", origin_);
    path_.exchange_state(archive);
    task() == Task::to_noise ? noise_stop_.exchange_state(archive)
                             : corner_.exchange_state(archive);
  }

  [[nodiscard]] Query next() const override {
    if (needs_columns_) return {{Pass::Kind::column_squares}, fit_.x()};
    return {{.tolerant = !path_.is_at_start(), .holds_out = task() == Task::search}, path_.trial()};
  }

  void take(Sums sums) override {
    if (needs_columns_) return take_columns(without_vanishing(sums.vector));
    if (task_ == Task::open) {
      task_ = task();
      origin_ = fit_.x();
      first_square_ = sums.square();
    }
    const BfgsPath::Event event = path_.take(sums);
    if (event == BfgsPath::Event::searching) return;
    const bool is_stuck = event == BfgsPath::Event::stuck || has_stalled();
    if (task_ == Task::search) {
      search(sums, is_stuck);
    } else if (task_ == Task::refit) {
      is_done_ = is_stuck || has_converged() || iterations_++ == chosen_iterations_;
    } else {
      task_ == Task::to_noise ? approach_noise(is_stuck) : approach_solution(is_stuck);
    }
  }

  [[nodiscard]] std::optional<double> expected_square() const override {
    if (task_ == Task::open || task_ == Task::search || path_.is_at_start()) return std::nullopt;
    return is_done_ && task_ == Task::to_noise ? noise_stop_.square() : path_.square();
  }

  [[nodiscard]] std::optional<std::string> handover() const override {
    if (!fit_.options.has_successor || (is_done_ && verdict().verdict == Verdict::solved))
      return std::nullopt;
    if (is_done_) return "L-BFGS has found no solution that it can vouch for";
    if (static_cast<double>(iterations_) < fit_.options.most_passes) return std::nullopt;
    return fmt::format("{} steps have cost as much as a factor", iterations_);
  }

  [[nodiscard]] std::optional<Ending> ending() const override {
    return is_done_ && !handover() ? std::optional(verdict()) : std::nullopt;
  }

 private:
  enum class Task : std::uint8_t { open, solve, to_noise, search, refit };

  [[nodiscard]] Task task() const {
    if (task_ != Task::open) return task_;
    return fit_.must_estimate() ? Task::search : fit_.regularises() ? Task::to_noise : Task::solve;
  }

  [[nodiscard]] bool has_converged() const {
    return path_.imbalance() <= 1e3 * fit_.epsilon ||
           (path_.imbalance() <= std::pow(fit_.epsilon, 0.7) &&
            path_.error_bound() <= fit_.accuracy());
  }

  /// A matrix is cheap enough to go on past the default tolerance, to a bound on the error.
  [[nodiscard]] bool meets_tolerance() const {
    return fit_.is_within_tolerance(std::sqrt(path_.square())) &&
           (fit_.stop.has_own_tolerance || !fit_.is_linear);
  }

  /// Whether neither the residual nor the gradient has fallen in the last half of the run.
  bool has_stalled() {
    if (path_.square() < (1 - 1e-6) * low_square_ || path_.imbalance() < low_imbalance_ / 2) {
      low_square_ = path_.square();
      low_imbalance_ = path_.imbalance();
      low_iteration_ = iterations_;
    }
    return iterations_ > 2 * low_iteration_ + 50;
  }

  void take_columns(const VectorXd& squares) {
    path_.set_units(units_of_columns(squares));
    idle_unknowns_ = (squares.array() == 0).count();
    needs_columns_ = false;
    is_scaled_ = true;
    if (task_ == Task::solve && is_checked_) is_done_ = has_converged();
  }

  void approach_solution(bool is_stuck) {
    const VectorXd way = fit_.is_linear ? fit_.x() : VectorXd(fit_.x() - origin_);
    if (is_scaled_) {
      corner_.note(path_.length_of(way), path_.square(),
                   fit_.is_linear ? std::pow(fit_.problem.data_norm, 2) : first_square_);
    }

    const bool is_over = is_stuck || has_converged();
    const bool has_final_units = is_scaled_ && (fit_.is_linear || is_checked_);
    is_done_ = meets_tolerance() || (is_over && has_final_units) ||
               (fit_.is_unwarned() && fit_.is_linear && corner_.growth > 1000);
    // A model's columns change on the way, so they are measured ever more rarely, and at the end.
    const bool is_due = iterations_ >= 16 && std::has_single_bit(iterations_) && !fit_.is_linear;
    needs_columns_ = !is_done_ && (!is_scaled_ || is_due || is_over);
    is_checked_ = is_over;
    ++iterations_;
  }

  void approach_noise(bool is_stuck) {
    ++iterations_;
    if (!noise_stop_.note(path_.square(), path_.length_of(fit_.x()))) {
      if (!is_stuck && !has_converged()) return;
      noise_stop_.give_up(path_.square());
    }
    needs_columns_ = noise_stop_.is_out_of_reach() && !is_scaled_;
    is_done_ = !needs_columns_;
    if (is_done_) return;
    noise_stop_.restart();
    low_iteration_ = iterations_;
  }

  void search(const Sums& sums, bool is_stuck) {
    if (!is_stuck || held_squares_.empty()) held_squares_.push_back(sums.held_square());
    const auto lowest = std::ranges::min_element(held_squares_);
    const auto best = static_cast<std::uint64_t>(lowest - held_squares_.begin());
    if (!is_stuck && !has_converged() && iterations_++ < 2 * best + 10) return;
    const double held = sums.held_values();
    if (held < 8) {
      throw input_error(
          "noise.estimate: {} values are too few to hold some out; give the level as noise.sigma",
          fit_.options.values);
    }
    // The minimum is flat and its place noisy, and too many steps do more harm than too few. So
    // this takes the first iterate within 8 σ² of it, a gap whose own standard deviation is near 6
    // σ².
    const double bar = *lowest * (1 + 8 / held);
    chosen_iterations_ =
        std::ranges::find_if(held_squares_, [&](double own) { return own <= bar; }) -
        held_squares_.begin();
    fit_.state.found_noise = std::sqrt(*lowest / held * fit_.options.values);
    fit_.set_x(origin_);
    path_.restart();
    low_square_ = low_imbalance_ = infinity;
    low_iteration_ = iterations_ = 0;
    task_ = Task::refit;
  }

  [[nodiscard]] Ending cross_validated() const {
    const double explained = 1 - std::ranges::min(held_squares_) / held_squares_.front();
    if (chosen_iterations_ > 0 && explained >= 0.5) {
      return {StopReason::stalled, Verdict::approximate,
              fmt::format("x is that of {} steps, which predict held-out values as well as any "
                          "other number of steps",
                          chosen_iterations_)};
    }
    return {
        StopReason::stalled, Verdict::doubtful,
        fmt::format("the model predicts only {:.0f}% of the held-out values' square, so they say "
                    "little about the noise; give its level as noise.sigma, or 0 as noise.delta",
                    100 * explained)};
  }

  [[nodiscard]] Ending verdict() const {
    if (task_ == Task::to_noise) return noise_stop_.ending();
    if (task_ == Task::refit) return cross_validated();
    const double residual = std::sqrt(path_.square());
    if (meets_tolerance()) return fit_.at_tolerance(residual);
    if (corner_.growth > 0 && fit_.is_unwarned())
      return Fit::dominated_by_noise(StopReason::stalled, corner_.growth);
    const double error = path_.error_bound();
    if (error <= 10 * fit_.accuracy() && idle_unknowns_ > 0 && !fit_.is_linear) {
      return {
          StopReason::stalled,
          idle_unknowns_ == fit_.unknowns ? Verdict::doubtful : Verdict::approximate,
          fmt::format("the gradient vanishes, but {} of the unknowns have no effect at x, which "
                      "may lie on a plateau; try another problem.start",
                      idle_unknowns_)};
    }
    if (error <= 10 * fit_.accuracy()) {
      return fit_.at_least_squares(
          residual, "the gradient and the measured curvature show no error that matters");
    }
    if (error <= 1e-2 || fit_.is_within_tolerance(residual)) {
      return {StopReason::stalled, Verdict::approximate,
              fmt::format("no step lowers the residual, and x is within about {:.1g} of a minimum",
                          error)};
    }
    return {
        StopReason::stalled, Verdict::doubtful,
        "no step lowers the residual, though x is no minimum: the problem may be ill-posed (give "
        "a level in [noise], or set noise.estimate = true), the derivative wrong (psgd_mpi check "
        "tests it), or x at the edge of where the model is defined (set bounds there)"};
  }

  BfgsPath path_;
  Task task_ = Task::open;
  bool needs_columns_ = false;
  bool is_scaled_ = false;
  bool is_checked_ = false;  ///< the path seemed over, and the columns were measured there
  bool is_done_ = false;
  Eigen::Index idle_unknowns_ = 0;

  VectorXd origin_;
  double first_square_ = 0;
  std::uint64_t iterations_ = 0;
  double low_square_ = infinity;
  double low_imbalance_ = infinity;
  std::uint64_t low_iteration_ = 0;

  std::vector<double> held_squares_;
  std::uint64_t chosen_iterations_ = 0;
  NoiseStop noise_stop_;
  Corner corner_;
};

}  // namespace

PassStyle lbfgs_style() {
  return {.name = "lbfgs",
          .estimates_noise = true,
          .server_copies = 48,
          .solver = [](const Fit& fit) -> std::unique_ptr<PassSolver> {
            return fit.problem.defaults.has_convex_loss ? loss_descent(fit)
                                                        : std::make_unique<Lbfgs>(fit);
          }};
}

}  // namespace psgd
