#include "launch/folder_run.hpp"

#include "launch/result_files.hpp"
#include "solve/fingerprint.hpp"
#include "solve/resume.hpp"

namespace psgd {
namespace {
namespace fs = std::filesystem;

fs::path output_folder(const LaunchOptions& options, const Job& job) {
  if (!options.folder.empty()) return options.folder;
  if (const auto named = job.text("output.dir")) return job.values().at("output.dir").base / *named;
  return job.file().stem().string() + ".out";
}

}  // namespace

FolderRun::FolderRun(const Job& job, const LaunchOptions& options, const Catalog& catalog)
    : job_(job),
      options_(options),
      context_{.observer = this, .catalog = &catalog},
      folder_(output_folder(options, job)),
      writer_(folder_) {
  folder_.claim();
  context_.resume_place = folder_.path().string();
  if (options.fresh) return;
  context_.resume = folder_.read_newest_checkpoint(say);
  if (context_.resume) {
    // A new run reads its inputs for this only once they have passed the checks of loading.
    context_.identity = identify(job, catalog);
    require_same_job(*context_.resume, job, *context_.identity, catalog, context_.resume_place);
    stored_reason_ = context_.resume->state.stop_reason;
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
  return summary && summary->value("stop_reason", "") == stored_reason_ &&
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
  say(fmt::format("{} holds this run, already finished; {}no new work was done.\n{}",
                  folder_.path().string(), why,
                  outcome_text(*read_summary(folder_.summary()), context_.catalog->figures())));
}

void FolderRun::note(const std::string& line) {
  loading_.reset();
  if (!options_.quiet) say(line);
}

void FolderRun::started(const Run& run) {
  if (!stored_reason_) {
    start_anew(run);
  } else if (run.state().stop_reason.empty()) {
    go_on(run);
  } else {
    keeps_result_ = has_result();
  }
  supervisor_.emplace(job_, options_, context_.catalog->figures(), run, folder_, writer_, clock_);
}

void FolderRun::start_anew(const Run& run) {
  if (const auto aside = folder_.move_outputs_aside())
    say(fmt::format("the earlier run was moved to {}", aside->string()));
  writer_.write_now(run.checkpoint());  // from now on the folder says which job it belongs to
}

void FolderRun::go_on(const Run& run) {
  // First the checkpoint stops claiming to be finished, and only then does its result go.
  if (!stored_reason_->empty()) writer_.write_now(run.checkpoint());
  const bool is_ahead =
      read_summary(folder_.summary()).value_or(Summary::object()).value("steps", std::uint64_t{0}) >
      run.state().done.steps;
  if (const auto aside = folder_.clear_results(is_ahead))
    say(fmt::format("a result from beyond this checkpoint was moved to {}", aside->string()));
}

// Before the last evaluation: time may be short, and a failed write must not lose the work.
void FolderRun::stopped(const Run& run) {
  if (keeps_result_) return;
  writer_.wait();
  writer_.write_now(run.checkpoint());
}

ExitCode FolderRun::solve(Runtime* runtime) {
  if (!options_.quiet) loading_.emplace();
  context_.runtime = runtime;
  Result result = psgd::solve(job_, std::move(context_));
  if (keeps_result_) {
    say_finished("what ended it holds under the new budget too, so ");
    return stored_exit_code();
  }
  supervisor_->finish();
  result.name = folder_.path().string();
  write_result_files(folder_, result, context_.catalog->figures());
  fs::remove(folder_.progress());
  fs::remove(folder_.stop_request());
  say(fmt::format("{}Results are in {}; open {}",
                  outcome_text(result.summary, context_.catalog->figures()),
                  folder_.path().string(), folder_.report().string()));
  if (is_interruption(result.reason)) return ExitCode::stopped_early;
  return result.verdict == Verdict::doubtful ? ExitCode::doubtful : ExitCode::finished;
}

}  // namespace psgd
