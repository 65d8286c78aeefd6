#include "launch/unsaved_run.hpp"

#include "launch/stop_requests.hpp"

namespace psgd {
namespace {

class UnsavedRun final : public Observer {
 public:
  UnsavedRun(const Job& job, const LaunchOptions& options)
      : job_(job), options_(options), requests_(job, options, {}) {}

  void note(const std::string& line) override { options_.say(line); }
  void started(const Run& run) override {
    line_.emplace(run.settings(), Catalog::standard().figures().at(job_.kind()).progress_columns,
                  run.state().done.steps, options_.say);
  }
  std::optional<StopReason> tick(const Run& run) override {
    if (line_->is_due()) line_->update(run.state(), run.forecast());
    return interruption();
  }
  std::optional<StopReason> interruption() override { return requests_.reason(); }

 private:
  const Job& job_;
  const LaunchOptions& options_;
  StopRequests requests_;
  std::optional<ProgressLine> line_;
};

}  // namespace

Result launch_unsaved(const Job& job, const LaunchOptions& options, Runtime* runtime) {
  UnsavedRun observer(job, options);
  Result result = solve(job, {.runtime = runtime, .observer = &observer});
  if (result.summary.is_null()) return result;
  if (is_interruption(result.reason)) {
    result.summary["has_checkpoint"] = false;
    result.summary["outcome"] = outcome_sentence(result.summary);
  }
  options.say(result.summary.value("outcome", ""));
  return result;
}

}  // namespace psgd
