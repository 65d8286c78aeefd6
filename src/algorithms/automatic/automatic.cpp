#include "automatic/automatic.hpp"

#include "automatic/opening.hpp"
#include "automatic/relay.hpp"
#include "descent/methods.hpp"
#include "direct/methods.hpp"
#include "row_steps/methods.hpp"

namespace psgd {
namespace {

/// Beyond these the server's own work, which grows with the cube, takes many seconds: once for a
/// matrix, and at each step for a model.
constexpr double most_matrix_unknowns = 2000;
constexpr double most_model_unknowns = 500;
/// About a second of one core. So little is always worth the standard errors and the proof.
constexpr double cheap_operations = 2e10;
/// A factor's arithmetic runs from the cache, and a pass's from memory, about this much slower.
constexpr double pass_slowness = 10;
/// What an iterative method needs on a problem of modest condition.
constexpr double usual_passes = 100;

/// None of this depends on the number of workers, so a run resumes with the same stages.
class AutoPlan final : public Plan {
 public:
  explicit AutoPlan(const Planning& planning) : planning_(&planning) {
    const Problem& problem = planning.problem;
    const Job& job = planning.choices.job;
    unknowns_ = static_cast<double>(problem.description().unknowns);
    values_ = planning.collective.sum(static_cast<double>(problem.shard->values()));
    estimates_ = problem.noise_claim == Problem::Claim::to_estimate;
    stops_at_noise_ = problem.noise && !job.is_off("stop.discrepancy");
    wants_iteration_ = job.given("stop.discrepancy") && stops_at_noise_;
    const std::string reason =
        problem.defaults.matrix_entries ? plan_for_matrix() : plan_for_model();
    planning.notes.push_back(fmt::format("method: {}, because {}", stages_.front().name, reason));
    for (std::size_t k = 0; k < passes_.size(); ++k)
      passes_[k]->options.has_successor = k + 1 < passes_.size();
    planning_ = nullptr;
  }

  [[nodiscard]] Pace pace() const override {
    Pace own = stages_.front().plan->pace();
    own.estimates_noise = true;
    own.server_copies = stages_.back().plan->pace().server_copies;
    return own;
  }
  [[nodiscard]] std::unique_ptr<Algorithm> algorithm(const ServerContext& server) const override {
    return relay(server, stages_);
  }
  [[nodiscard]] std::unique_ptr<TaskRunner> runner(Workspace& workspace) const override {
    return relay_runner(workspace, stages_);
  }

 private:
  PassPlan& add(const PassStyle& style) {
    const auto plan = std::make_shared<PassPlan>(*planning_, style);
    stages_.push_back(
        {style.name, plan, [plan](const ServerContext& server) { return plan->stage(server); }});
    return *passes_.emplace_back(plan.get());
  }

  void add_row_steps() {
    const std::shared_ptr<const Plan> plan = psgd_method().plan(*planning_);
    const auto equations = static_cast<double>(planning_->problem.description().equations);
    // So many values cut the square of a well-conditioned system's residual sevenfold. It takes a
    // few hundred equations to measure that, and two batches of each worker to show it.
    const auto batches = static_cast<double>(
        2 * planning_->shard_sizes.size() *
        planning_->choices.resolved().at("parallel.local_steps").single<std::int64_t>()[0]);
    const double window = stops_at_noise_
                              ? infinity
                              : std::max({2 * unknowns_ * equations / values_, 300.0, batches});
    stages_.push_back({"psgd", plan,
                       [plan, window](const ServerContext& server) {
                         return opening_steps(server, *plan, window);
                       },
                       true});
  }

  [[nodiscard]] double factor_operations() const {
    return 2 * values_ * unknowns_ * std::min(values_, unknowns_);
  }

  /// Row steps end at a small residual, which says little about the unknown of a weak column.
  [[nodiscard]] bool has_like_columns() const {
    const Shard& shard = *planning_->problem.shard;
    std::vector<double> squares(shard.description.unknowns);
    shard.evaluator()->add_all_column_squares({}, {}, squares);
    planning_->collective.reduce(squares);
    std::erase(squares, 0);
    return squares.empty() || std::ranges::max(squares) <= 1e6 * std::ranges::min(squares);
  }

  std::string plan_for_matrix() {
    const Problem& problem = planning_->problem;
    const bool is_bounded = problem.description().has_bounds();
    const PassStyle iteration = is_bounded ? lbfgs_style() : cg_style();
    const double factor_passes =
        factor_operations() / (4 * pass_slowness * std::max(1.0, *problem.defaults.matrix_entries));
    const bool may_factor = unknowns_ <= most_matrix_unknowns && !wants_iteration_;
    if (may_factor && (factor_operations() <= cheap_operations || factor_passes <= usual_passes)) {
      add(qr_style());
      if (stops_at_noise_ || estimates_) add(iteration);
      return "with few unknowns a QR factor gives the solution, the rank and the standard errors";
    }
    if (estimates_) return add_cross_validation();
    if (stops_at_noise_) {
      add(iteration);
      return "it finds the large singular directions first, so stopping it keeps the noise out";
    }
    const bool is_tall =
        !problem.defaults.works_at_once && values_ >= 4 * unknowns_ && has_like_columns();
    if (is_tall) add_row_steps();
    PassPlan& plan = add(iteration);
    if (may_factor) {
      plan.options.most_passes = factor_passes;
      add(qr_style());
    }
    return is_tall
               ? "with far more rows than unknowns, steps on single rows need only a part of them"
               : "with many unknowns a factor would cost too much";
  }

  std::string plan_for_model() {
    if (unknowns_ <= most_model_unknowns && !wants_iteration_ &&
        (factor_operations() <= cheap_operations || unknowns_ <= usual_passes)) {
      add(lm_style());
      if (stops_at_noise_ || estimates_) add(lbfgs_style());
      return "with few unknowns Levenberg-Marquardt finds the least-squares fit and its standard "
             "errors";
    }
    if (estimates_) return add_cross_validation();
    if (planning_->problem.defaults.works_at_once) {
      add(lbfgs_style());
      return "with many unknowns, one call for all equations is far cheaper than one for each";
    }
    const auto equations = static_cast<double>(planning_->problem.description().equations);
    const bool has_short_equations = values_ < long_equation_values * equations;
    if (stops_at_noise_ && has_short_equations) {
      add(lbfgs_style());
      return "the noise of a short equation often exceeds its level, but that of all together does "
             "not";
    }
    add_row_steps();
    add(lbfgs_style());
    return "with many unknowns, steps on single equations gain most from each evaluation";
  }

  std::string add_cross_validation() {
    add(lbfgs_style());
    return "held-out values can then tell how many steps to take";
  }

  const Planning* planning_;  ///< only while it is made
  double unknowns_ = 0;
  double values_ = 0;
  bool estimates_ = false;
  bool stops_at_noise_ = false;
  bool wants_iteration_ = false;  ///< the job has a τ of its own
  std::vector<StagePlan> stages_;
  std::vector<PassPlan*> passes_;
};

}  // namespace

Method auto_method() {
  return {
      "auto", {}, [](const Planning& planning) { return std::make_unique<AutoPlan>(planning); }};
}

}  // namespace psgd
