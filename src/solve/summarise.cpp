#include "solve/summarise.hpp"

#include "report/picture.hpp"
#include "solve/verdict.hpp"

namespace psgd {
namespace {

void add_outcome(Summary& summary, const Outcome& outcome) {
  if (const auto goal = number_at(summary, "goal"))
    summary["goal_met"] = outcome.judged_residual <= *goal;
  for (const auto& [name, value] : outcome.metrics) {
    if (name == "step" || name == "seconds") continue;
    if (name == selection_metric) {
      summary["best_step"] = outcome.returned.done.steps;
      continue;
    }
    const std::size_t gap = name.find('_');  // "test_rmse" is "rmse" within "test"
    (gap == std::string::npos ? summary[name]
                              : summary[name.substr(0, gap)][name.substr(gap + 1)]) = value;
  }
  if (const auto unevaluable = outcome.returned.total.unevaluable; unevaluable > 0)
    summary["skipped"]["equations"] = unevaluable;
  summary["server"] = {{"busy", std::clamp(1 - outcome.idle_seconds / outcome.seconds, 0.0, 1.0)},
                       {"peak_memory", peak_memory_bytes()}};
  for (const WorkerRecord& worker : outcome.workers) {
    summary["workers"].push_back(
        {{"steps", worker.steps},
         {"busy", std::min(1.0, worker.usage.busy_seconds / outcome.seconds)},
         {"staleness", static_cast<double>(worker.staleness) /
                           static_cast<double>(std::max<std::uint64_t>(1, worker.updates))},
         {"peak_memory", worker.usage.peak_memory}});
  }
}

/// As many as fit on a screen go into the summary; result.h5 has all.
void add_estimates(Result& result) {
  const Array* errors = result.attached("standard_errors");
  const auto names = result.attachments.words.find("names");
  const bool are_named = names != result.attachments.words.end();
  if (errors == nullptr || errors->values.size() > (are_named ? 60 : 24)) return;
  if (are_named) result.summary["names"] = names->second;
  result.summary["x"] = to_doubles(result.x.values);
  result.summary["standard_errors"] = to_doubles(errors->values);
}

void attach_truth(const Problem& problem, Attachments& attachments) {
  const Description& description = problem.description();
  const Shape shape = description.result_shape();
  if (problem.truth.empty()) return;
  if (shape.size() == 1) {
    attachments.arrays["preview/truth"] = {shape, problem.truth};
    return;
  }
  const Picture picture(shape, problem.truth, description.has_channels);
  attachments.arrays["preview/truth"] = {{picture.rows, picture.columns, picture.channels},
                                         Vector::copy_of(picture.values)};
}

}  // namespace

void add_facts(Summary& summary, const Facts& facts) {
  for (const auto& [key, value] : facts) set_value(summary, key, value);
}

Summary run_facts(const Job& job, const Setup& setup, std::size_t ranks) {
  const Description& description = setup.problem.description();
  Summary facts{{"kind", job.kind()},
                {"method", setup.method},
                {"ranks", ranks},
                {"equations", description.equations},
                {"unknowns", description.unknowns},
                {"shape", description.result_shape()},
                {"epoch_steps", setup.settings.epoch_steps}};
  if (description.frame) facts["unknown_shape"] = description.shape;
  if (description.has_channels) facts["has_channels"] = true;
  if (setup.settings.stop.goal) facts["goal"] = *setup.settings.stop.goal;
  if (!setup.problem.warnings.empty()) facts["warnings"] = setup.problem.warnings;
  add_facts(facts, setup.problem.facts);
  if (const auto& stack = setup.problem.stack) {
    for (const char* key : {"equations", "unknowns"})
      facts[key] = facts[key].get<std::uint64_t>() / stack->pilot.size() * stack->images;
    facts["epoch_steps"] = facts["equations"];
    facts["shape"][0] = stack->images;
    if (description.frame) facts["unknown_shape"][0] = stack->images;
  }
  return facts;
}

void add_progress(Summary& summary, const RunState& state, const Settings& settings) {
  summary["steps"] = state.done.steps;
  set_number(summary, "epochs", settings.epochs_in(state.done.steps));
  summary["skipped"]["steps"] = state.done.skipped;
  if (state.done.unevaluable > 0) summary["skipped"]["unevaluable"] = state.done.unevaluable;
  if (state.found_noise > 0)
    summary[summary.contains("delta") ? "estimated_delta" : "delta"] = state.found_noise;
  summary["seconds"]["solve"] = state.seconds;
  for (const char* name : {"residual", "error"}) {
    if (state.history.contains(name)) summary[name] = state.history.at(name).back();
  }
}

Summary summary_without_result(StopReason reason, const std::string& why, const Summary& progress) {
  Summary summary{{"verdict", name_of(Verdict::unfinished)},
                  {"stop_reason", name_of(reason)},
                  {"outcome", ""},
                  {"evidence", why},
                  {"has_result", false}};
  summary.update(progress);
  summary["outcome"] = outcome_sentence(summary);
  return summary;
}

Result result_of(const Setup& setup, StopReason reason, const Outcome& outcome,
                 const Summary& progress, const KindFigures& figures) {
  const Problem& problem = setup.problem;
  const Measurement& total = outcome.returned.total;
  const Ending ending = judge(setup, reason, outcome);
  Result result{{.summary = {{"verdict", name_of(ending.verdict)},
                             {"stop_reason", name_of(reason)},
                             {"outcome", ""},
                             {"evidence", ending.evidence}},
                 .history = outcome.history,
                 .job = to_toml(setup.resolved),
                 .shape = problem.description().result_shape(),
                 .x = problem.result(outcome.returned.x, total)},
                reason,
                ending.verdict};
  result.attachments =
      problem.presenter->attachments(problem.unknown(outcome.returned.x, total).values, total);
  result.attachments.arrays.insert(outcome.attachments.arrays.begin(),
                                   outcome.attachments.arrays.end());
  attach_truth(problem, result.attachments);
  result.summary.update(progress);
  add_outcome(result.summary, outcome);
  if (figures.complete != nullptr) figures.complete(result);
  add_estimates(result);
  result.summary["outcome"] = outcome_sentence(result.summary);
  return result;
}

}  // namespace psgd
