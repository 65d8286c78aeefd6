#include "row_steps/methods.hpp"

#include "row_steps/row_runner.hpp"
#include "row_steps/row_steps.hpp"

namespace psgd {
namespace {

class RowPlan final : public Plan {
 public:
  RowPlan(const Planning& planning, const RowStyle& style)
      : options_(read_row_options(planning, style)),
        equations_(planning.problem.description().equations) {}

  [[nodiscard]] Pace pace() const override {
    Pace own = pace_of(options_.rule);
    own.epoch_steps = equations_;
    own.regularises = options_.regularises;
    if (options_.average) own.server_copies += 4;
    return own;
  }
  [[nodiscard]] std::unique_ptr<Algorithm> algorithm(const ServerContext& server) const override {
    return std::make_unique<RowSteps>(server, options_);
  }
  [[nodiscard]] std::unique_ptr<TaskRunner> runner(Workspace& workspace) const override {
    return std::make_unique<RowRunner>(workspace, options_);
  }

 private:
  RowOptions options_;
  std::size_t equations_;
};

Method method_of(const RowStyle& style) {
  return {style.step.name, row_options(),
          [style](const Planning& planning) { return std::make_unique<RowPlan>(planning, style); }};
}

}  // namespace

Method psgd_method() { return method_of({{.name = "psgd", .is_tuned = true}}); }

Method plwk_method() { return method_of({.step = {.name = "plwk"}, .is_cyclic = true}); }

Method sgd_method() {
  return method_of(
      {.step = {.name = "sgd", .length = StepLength::fixed, .skips_within_noise = false},
       .fixed_step = 1});
}

Method landweber_kaczmarz_method() {
  return method_of(
      {.step = {.name = "landweber-kaczmarz", .length = StepLength::fixed}, .is_cyclic = true});
}

}  // namespace psgd
