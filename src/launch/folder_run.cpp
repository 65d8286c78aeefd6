#include "launch/folder_run.hpp"

#include "launch/result_files.hpp"
#include "solve/fingerprint.hpp"
#include "solve/resume.hpp"

namespace psgd {
namespace {
namespace fs = std::filesystem;

/// The part of a summary that its checkpoint speaks of.
Summary of_checkpoint(const Summary& summary) { return summary.value("pilot", summary); }

}  // namespace

FolderRun::FolderRun(const Job& job, const LaunchOptions& options, const Catalog& catalog)
    : job_(job),
      options_(options),
      context_{.observer = this, .catalog = &catalog},
      folder_(output_folder(options, job)),
      writer_(folder_),
      requests_(job, options, folder_.stop_request()) {
  folder_.claim();
  context_.resume_place = folder_.path().string();
  if (options.fresh) return;
  context_.resume = folder_.read_newest_checkpoint(options.say);
  if (context_.resume) {
    // A new run reads its inputs for this only once they have passed the checks of loading.
    context_.identity = identify(job, catalog);
    require_same_job(*context_.resume, job, *context_.identity, catalog, context_.resume_place);
    stored_reason_ = context_.resume->state.stop_reason;
    stored_steps_ = context_.resume->state.done.steps;
  } else if (options.resume) {
    throw input_error(
        "{}: there is no checkpoint to resume from; check --out, or leave out --resume",
        folder_.path().string());
  } else {
    folder_.require_no_outputs();
  }
}

bool FolderRun::has_result() const {
  const auto summary = read_summary(folder_.summary());
  return summary && summary->value("has_result", true) &&
         of_checkpoint(*summary).value("stop_reason", "") == stored_reason_ &&
         number_at(of_checkpoint(*summary), "steps") == static_cast<double>(stored_steps_) &&
         fs::exists(folder_.result());
}

bool FolderRun::finished_already() {
  if (!context_.resume || !same_budget(context_.resume->identity, *context_.identity) ||
      !has_result())
    return false;
  say_finished("");
  return true;
}

ExitCode FolderRun::stored_exit_code() const {
  const bool is_doubtful =
      read_summary(folder_.summary())->value("verdict", "") == name_of(Verdict::doubtful);
  return is_doubtful ? ExitCode::doubtful : ExitCode::finished;
}

void FolderRun::say_finished(std::string_view why) const {
  fs::remove(folder_.progress());  // of a launch with another budget, which left nothing else
  options_.say(fmt::format(
      "{} holds this run, already finished; {}no new work was done.\n{}", folder_.path().string(),
      why, outcome_text(*read_summary(folder_.summary()), context_.catalog->figures())));
}

void FolderRun::note(const std::string& line) {
  loading_.reset();
  if (!options_.quiet) options_.say(line);
}

void FolderRun::started(const Run& run) {
  if (!std::exchange(has_started_, true)) {
    if (!stored_reason_) {
      start_anew(run);
    } else if (run.state().stop_reason.empty()) {
      keep_later_result();
    } else {
      // A budget may have cut some slabs of a stack short, and not its pilot.
      keeps_result_ =
          has_result() && (stored_reason_ == "epochs" ||
                           read_summary(folder_.summary())->value("stop_reason", "") != "epochs");
    }
    options_.status.add("first_step",
                        slabs_.steps_with({run.state().done.steps, run.settings().stop.budget}));
  }
  supervisor_.emplace(job_, options_, context_.catalog->figures(), run, folder_, writer_);
}

void FolderRun::start_anew(const Run& run) {
  if (const auto aside = folder_.move_outputs_aside())
    options_.say(fmt::format("the earlier run was moved to {}", aside->string()));
  writer_.write_now(run.checkpoint());  // from now on the folder says which job it belongs to
}

// Any other result stays until the next takes its place.
void FolderRun::keep_later_result() {
  const auto summary = read_summary(folder_.summary());
  if (!summary || number_at(of_checkpoint(*summary), "steps") <= static_cast<double>(stored_steps_))
    return;
  if (const auto aside = folder_.move_results_aside())
    options_.say(
        fmt::format("a result from beyond this checkpoint was moved to {}", aside->string()));
}

// Before the last evaluation: time may be short, and a failed write must not lose the work.
void FolderRun::stopped(const Run& run) {
  if (keeps_result_) return;
  writer_.wait();
  writer_.write_now(run.checkpoint());
}

void FolderRun::regrouping(const Checkpoint& checkpoint) {
  supervisor_.reset();
  if (!keeps_result_) keep([&](RunFolder& folder) { folder.save_checkpoint(checkpoint); });
}

void FolderRun::failed(const Run& run, const Error& error) {
  // A signal may reach a model's own code first, which then ends the run by this error.
  if (error.code == ExitCode::stopped_early && folder_.is_own()) return stopped(run);
  if (folder_.is_own()) return supervisor_->note_failure(run, error);
  keep([&](RunFolder& folder) {
    folder.save_checkpoint(run.checkpoint());
    Summary progress = run.progress();
    progress["failure"] = error.what();
    write_summary(folder.progress(), progress, folder.if_own());
  });
}

void FolderRun::keep(const std::function<void(RunFolder&)>& write) {
  try {
    writer_.wait();
    return write(folder_);
  } catch (const Error&) {
    if (folder_.is_own()) throw;
  }
  RunFolder refuge(folder_.free_sibling());
  refuge.claim();
  write(refuge);
  throw solver_error(
      "{0}: this folder was deleted, moved or taken by another run. Nothing there is overwritten, "
      "and this run is now in {1}{2}",
      folder_.path().string(), refuge.path().string(),
      fs::exists(refuge.checkpoint()) ? "; name that with --out to go on" : "");
}

ExitCode FolderRun::solve(Runtime* runtime) {
  if (!options_.quiet) loading_.emplace(options_.say);
  context_.runtime = runtime;
  Result result = psgd::solve(job_, std::move(context_));
  if (keeps_result_) {
    say_finished("what ended it holds under the new budget too, so ");
    return stored_exit_code();
  }
  loading_.reset();
  supervisor_.reset();
  options_.status.add("stop_reason", name_of(result.reason));
  result.name = folder_.path().string();
  if (has_started_) {
    options_.status.add("last_step", result.summary.value("steps", std::uint64_t{0}));
    keep([&](RunFolder& own) { write_result_files(own, result, context_.catalog->figures()); });
  }
  if (folder_.is_own()) fs::remove(folder_.stop_request());
  const std::string where =
      fmt::format("Results are in {}; open {}", folder_.path().string(), folder_.report().string());
  options_.say(outcome_text(result.summary, context_.catalog->figures()) +
               (result.summary.value("has_result", true) ? where : ""));
  if (is_interruption(result.reason)) return ExitCode::stopped_early;
  return result.verdict == Verdict::doubtful ? ExitCode::doubtful : ExitCode::finished;
}

}  // namespace psgd
