#include "direct/methods.hpp"
#include "direct/statistics.hpp"

namespace psgd {
namespace {

/// One pass gives the factor and so the solution, and a second tests that on the equations.
class QrSolver final : public PassSolver {
 public:
  explicit QrSolver(const Fit& fit) : PassSolver(fit), statistics_(fit) {}

  void exchange_state(StateArchive& archive) override {
    archive("phase", phase_);
    archive("square", square_);
    archive("imbalance", imbalance_);
    archive("noise_is_hidden", noise_is_hidden_);
    archive("lacks_least_norm", lacks_least_norm_);
    exchange(archive, "norms", norms_);
    statistics_.exchange_state(archive);
  }

  [[nodiscard]] Query next() const override {
    if (phase_ == Phase::test) return {{Pass::Kind::gradient}, fit_.x()};
    return {{Pass::Kind::factor}, VectorXd::Zero(fit_.unknowns)};
  }

  void take(Sums sums) override { phase_ == Phase::factor ? solve(sums) : test(sums); }

  [[nodiscard]] std::optional<double> expected_square() const override {
    return phase_ == Phase::test ? std::optional(square_) : std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> handover() const override {
    if (phase_ != Phase::regularise) return std::nullopt;
    return fmt::format("least squares would fit noise of {} norm {:.4g}",
                       fit_.state.found_noise > 0 ? "the estimated" : "the", fit_.delta());
  }

  [[nodiscard]] std::optional<Ending> ending() const override {
    if (phase_ != Phase::done) return std::nullopt;
    // Reflections are backward stable, so this fails only where the rank was misjudged.
    if (imbalance_ > std::sqrt(fit_.epsilon)) {
      return Ending{StopReason::stalled, Verdict::doubtful,
                    fmt::format("x fails the test of optimality by {:.2g}: the columns are nearly "
                                "dependent, and in very different units. Remove such columns, or "
                                "give a noise level",
                                imbalance_)};
    }
    if (noise_is_hidden_) {
      return Ending{StopReason::least_squares, Verdict::doubtful,
                    "cross-validation cannot tell the noise from the signal here, so x is the "
                    "plain least-squares solution; give the level as noise.sigma, or 0 as "
                    "noise.delta"};
    }
    std::string proof = "its residual is orthogonal to the columns";
    if (fit_.lower.size() > 0) proof += " that no bound holds";
    if (lacks_least_norm_) {
      proof += fmt::format("; the rank is {} of {}, so others may fit as well", statistics_.rank(),
                           fit_.unknowns);
    } else if (statistics_.is_deficient()) {
      proof += fmt::format("; the rank is {} of {}, and x is the solution {}", statistics_.rank(),
                           fit_.unknowns,
                           fit_.start().isZero(0) ? "of least norm" : "nearest to the start");
    }
    return statistics_.checked(fit_.at_least_squares(std::sqrt(square_), proof));
  }

  void describe(Facts& facts) const override { statistics_.describe(facts); }
  void attach(Attachments& attachments) const override { statistics_.attach(attachments); }

 private:
  enum class Phase : std::uint8_t { factor, test, done, regularise };

  void solve(const Sums& sums) {
    const Factor factor(sums.factor, fit_.epsilon, fit_.options.values);
    const VectorXd& rhs = factor.projected_rhs();
    if (fit_.must_estimate()) {
      const auto found = estimate_noise(factor, rhs, fit_);
      noise_is_hidden_ = !found;
      fit_.state.found_noise = found.value_or(0);
    }
    const Advice advice = fit_.options.has_successor && fit_.regularises()
                              ? advise(factor, rhs, fit_, fit_.delta())
                              : Advice{};
    // Within bounds, the least norm is out of the factor's reach if it is ill-conditioned.
    lacks_least_norm_ =
        fit_.lower.size() > 0 && factor.rank() < fit_.unknowns && factor.condition() > 100;
    if (advice.freedom_to_drop > 0 ||
        (lacks_least_norm_ && fit_.options.has_successor && fit_.regularises())) {
      fit_.state.found_noise = advice.found_noise.value_or(fit_.state.found_noise);
      phase_ = Phase::regularise;
      return;
    }
    const VectorXd x = fit_.feasible(factor.solution(fit_.start(), fit_.lower, fit_.upper));
    norms_ = factor.norms;
    square_ = factor.least_square;
    if (fit_.lower.size() > 0)
      square_ += (factor.scaled_matrix() * x.cwiseProduct(norms_) - rhs).squaredNorm();
    statistics_.measure(factor, rhs, x, square_);
    fit_.set_x(x);
    phase_ = Phase::test;
  }

  void test(const Sums& sums) {
    const VectorXd x = fit_.x();
    const VectorXd pull = sums.vector.cwiseProduct(fit_.free_at(x, sums.vector));
    const double largest = (norms_.array() > 0)
                               .select(pull.cwiseQuotient(norms_), 0)
                               .matrix()
                               .lpNorm<Eigen::Infinity>();
    const double size = std::sqrt(sums.square()) + x.cwiseProduct(norms_).norm();
    imbalance_ = size > 0 ? largest / size : 0;
    // A huge x would pass that test with any residual.
    const double excess = std::sqrt(sums.square()) - std::sqrt(square_);
    if (excess > 1e-3 * (fit_.problem.data_norm + std::sqrt(square_)) && fit_.problem.data_norm > 0)
      imbalance_ = std::max(imbalance_, excess / fit_.problem.data_norm);
    square_ = sums.square();
    phase_ = Phase::done;
  }

  Phase phase_ = Phase::factor;
  double square_ = 0;
  double imbalance_ = 0;  ///< the scaled gradient over the size of what it is made of
  bool noise_is_hidden_ = false;
  bool lacks_least_norm_ = false;
  VectorXd norms_;
  Statistics statistics_;
};

}  // namespace

PassStyle qr_style() {
  return {.name = "qr",
          .needs_matrix = true,
          .solver = [](const Fit& fit) -> std::unique_ptr<PassSolver> {
            return std::make_unique<QrSolver>(fit);
          },
          .require = require_room_for_factors};
}

}  // namespace psgd
