#include "results.hpp"

#include "report/picture.hpp"
#include "report/report.hpp"
#include "storage/atomic_file.hpp"

namespace psgd {
namespace {

void add_outcome(Summary& summary, const Outcome& outcome) {
  if (outcome.goal_met) summary["goal_met"] = *outcome.goal_met;
  for (const auto& [name, value] : outcome.metrics) {
    if (name == "step" || name == "seconds") continue;
    if (name == selection_metric) {
      summary["best_step"] = outcome.step;
      continue;
    }
    const std::size_t gap = name.find('_');  // "test_rmse" is "rmse" within "test"
    (gap == std::string::npos ? summary[name]
                              : summary[name.substr(0, gap)][name.substr(gap + 1)]) = value;
  }
  if (outcome.total.unevaluable > 0) summary["skipped"]["equations"] = outcome.total.unevaluable;
  summary["server"] = {{"busy", std::clamp(1 - outcome.idle_seconds / outcome.seconds, 0.0, 1.0)}};
  for (const WorkerRecord& worker : outcome.workers) {
    summary["workers"].push_back(
        {{"steps", worker.steps},
         {"busy", std::min(1.0, worker.busy_seconds / outcome.seconds)},
         {"staleness", static_cast<double>(worker.staleness) /
                           static_cast<double>(std::max<std::uint64_t>(1, worker.updates))},
         {"peak_memory", worker.peak_memory}});
  }
}

void attach_truth(const Setup& setup, Attachments& attachments) {
  const Description& description = setup.problem->description;
  if (setup.truth.empty()) return;
  if (description.shape.size() == 1) {
    attachments.arrays["preview/truth"] = {description.shape, setup.truth};
    return;
  }
  const Picture picture(description.shape, setup.truth, description.has_channels);
  attachments.arrays["preview/truth"] = {{picture.rows, picture.columns, picture.channels},
                                         Vector::copy_of(picture.values)};
}

void write_pictures(const RunFolder& folder, const Description& description, View x) {
  const Picture picture(description.shape, x, description.has_channels);
  replace_text_file(folder.png(), encode_png(picture.bitmap(picture.window())));
  const Shape pages{x.size / picture.values.size, picture.rows, picture.columns, picture.channels};
  replace_file(folder.tiff(),
               [&](const std::filesystem::path& file) { write_tiff(file, pages, x); });
}

}  // namespace

Summary run_facts(const Job& job, const Setup& setup, std::size_t ranks) {
  const Description& description = setup.problem->description;
  Summary facts{{"kind", job.kind()},
                {"method", *job.text("method.name")},
                {"ranks", ranks},
                {"equations", description.equations},
                {"unknowns", description.unknowns},
                {"shape", description.shape},
                {"epoch_steps", setup.settings.epoch_steps}};
  if (description.has_channels) facts["has_channels"] = true;
  if (const auto prior = job.text("prior.kind")) facts["prior"] = *prior;
  if (const auto split = job.text("problem.split")) facts["split"] = *split;
  if (setup.settings.stop.goal) facts["goal"] = *setup.settings.stop.goal;
  for (const auto& [key, value] : description.facts) set_number(facts, key, value);
  return facts;
}

void add_counters(Summary& summary, const RunState& state, const Settings& settings) {
  summary["steps"] = state.steps;
  set_number(summary, "epochs", settings.epochs_in(state.steps));
  summary["skipped"]["steps"] = state.skipped;
  if (state.unevaluable > 0) summary["skipped"]["unevaluable"] = state.unevaluable;
  if (state.settling_from != 0) summary["least_squares"] = true;
  summary["seconds"]["solve"] = state.seconds;
}

Summary write_results(const RunFolder& folder, const Job& job, Setup& setup, const RunState& state,
                      StopReason reason, const Outcome& outcome, const Summary& facts,
                      const Stopwatch& clock) {
  Problem& problem = *setup.problem;
  const std::optional<Vector> shown = problem.present(outcome.x.values);
  std::vector<RunRecord> records(1);
  RunRecord& run = records[0];
  run = {.name = folder.path().string(),
         .summary = {{"stop_reason", name_of(reason)}, {"outcome", ""}},
         .history = outcome.history,
         .attachments = problem.attachments(outcome.x.values, outcome.total),
         .job = to_toml(job.values()),
         .shape = problem.description.shape,
         .x = shown ? shown->view() : outcome.x.values};
  attach_truth(setup, run.attachments);
  run.summary.update(facts);
  add_counters(run.summary, state, setup.settings);
  add_outcome(run.summary, outcome);
  run.summary["outcome"] = outcome_sentence(run.summary);

  replace_file(folder.result(), [&](const std::filesystem::path& file) {
    write_result(file, run.shape, run.x, run.history, run.attachments, run.job);
  });
  if (run.shape.size() > 1) write_pictures(folder, problem.description, run.x);
  replace_text_file(folder.report(), report_html(records));
  run.summary["server"]["peak_memory"] = peak_memory_bytes();
  // Earlier launches count with their solving time.
  run.summary["seconds"]["total"] = clock.seconds() + state.seconds - outcome.seconds;
  write_summary(folder.summary(), run.summary);
  return run.summary;
}

}  // namespace psgd
