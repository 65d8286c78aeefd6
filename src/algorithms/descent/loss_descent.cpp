#include <cmath>

#include "descent/bfgs_path.hpp"
#include "descent/column_units.hpp"
#include "descent/methods.hpp"

namespace psgd {
namespace {

/// Follows a BfgsPath to the minimum of a convex loss, which is half the weighted square and is
/// counted in units of log likelihood.
class LossDescent final : public PassSolver {
 public:
  explicit LossDescent(const Fit& fit) : PassSolver(fit), path_(fit) {}

  void exchange_state(StateArchive& archive) override {
    archive("losses", losses_);
    archive("is_stuck", is_stuck_);
    archive("is_scaled", is_scaled_);
    path_.exchange_state(archive);
  }

  [[nodiscard]] Query next() const override {
    if (!is_scaled_) return {{Pass::Kind::column_squares}, fit_.x()};
    return {{.tolerant = !path_.is_at_start()}, path_.trial()};
  }

  void take(Sums sums) override {
    if (!std::exchange(is_scaled_, true)) return path_.set_units(units_of_columns(sums.vector));
    const BfgsPath::Event event = path_.take(sums);
    if (event == BfgsPath::Event::moved) losses_.push_back(path_.square() / 2);
    is_stuck_ = event == BfgsPath::Event::stuck;
  }

  // Moving one unknown by its standard error costs half a unit.
  [[nodiscard]] std::optional<Ending> ending() const override {
    constexpr std::size_t span = 5;
    const double harmless = 1e-3 * static_cast<double>(fit_.unknowns);
    if (!is_stuck_ &&
        (losses_.size() <= span || losses_[losses_.size() - 1 - span] - losses_.back() > harmless))
      return std::nullopt;
    return Ending{StopReason::least_squares, Verdict::solved,
                  "x minimises the loss, to a small part of its standard errors"};
  }

 private:
  BfgsPath path_;
  std::vector<double> losses_;
  bool is_stuck_ = false;
  bool is_scaled_ = false;
};

}  // namespace

std::unique_ptr<PassSolver> loss_descent(const Fit& fit) {
  return std::make_unique<LossDescent>(fit);
}

}  // namespace psgd
