#include "launch.hpp"

#include "base/text.hpp"
#include "numerics/kernels.hpp"
#include "report/progress.hpp"
#include "results.hpp"
#include "supervisor.hpp"

namespace psgd {
namespace {
namespace fs = std::filesystem;

fs::path output_folder(const RunArguments& arguments, const Job& job) {
  if (!arguments.folder.empty()) return arguments.folder;
  if (const auto named = job.text("output.dir")) return job.values().at("output.dir").base / *named;
  return job.file().stem().string() + ".out";
}

/// Whether the rule that ended a run would end it under this job too.
bool still_holds(StopReason reason, const StopRules& stop, std::uint64_t steps) {
  if (steps >= stop.budget) return true;
  if (reason == StopReason::stalled) return stop.stalls;
  if (reason == StopReason::tolerance) return stop.tolerance.has_value();
  return reason == StopReason::discrepancy;
}

}  // namespace

Launch::Launch(const RunArguments& arguments, const Job& job, std::size_t ranks)
    : arguments_(arguments), ranks_(ranks), folder_(output_folder(arguments, job)) {
  folder_.claim();
  identity_ = identify(job);
  if (arguments.fresh) return;
  found_ = folder_.read_newest_checkpoint(say);
  if (!found_ && arguments.resume)
    throw input_error(
        "{}: there is no checkpoint to resume from; check --out, or leave out --resume",
        folder_.path().string());
  if (!found_) {
    folder_.require_no_outputs();
  } else if (const auto changes = differences(found_->identity, found_->job, identity_, job);
             !changes.empty()) {
    throw input_error(
        "{}: this folder holds a run of another job: {}; undo the change, choose another folder "
        "with --out, or "
        "start anew with --fresh, which moves the old run aside",
        folder_.path().string(), listed(changes));
  }
}

bool Launch::has_result() const {
  const auto summary = read_summary(folder_.summary());
  return summary && summary->value("stop_reason", "") == state_.stop_reason &&
         fs::exists(folder_.result());
}

std::optional<ExitCode> Launch::finished_already() {
  if (!found_) return std::nullopt;
  state_ = std::move(found_->state);
  if (!same_budget(found_->identity, identity_) || !has_result()) return std::nullopt;
  say_finished("");
  return ExitCode::finished;
}

void Launch::say_finished(std::string_view why) const {
  say(fmt::format("{} holds this run, already finished; {}no new work was done.\n{}",
                  folder_.path().string(), why, outcome_text(*read_summary(folder_.summary()))));
}

void Launch::inform(const std::string& line) const {
  if (!arguments_.quiet) say(line);
}

void Launch::prepare(const Job& resolved, Setup& setup) {
  job_ = &resolved;
  setup_ = &setup;
  const Description& description = setup.problem->description;
  inform(fmt::format("{}: {} equations, {} unknowns; {} on {} worker{}{}, {} kernels",
                     resolved.kind(), description.equations, description.unknowns,
                     *resolved.text("method.name"), setup.settings.workers(),
                     setup.settings.workers() == 1 ? "" : "s", ranks_ == 1 ? " in one process" : "",
                     instruction_set_name()));
  for (const std::string& note : description.notes) inform(note);
  writer_.emplace(folder_, to_toml(resolved.values()), identity_);
  found_ ? resume() : start_anew();
  facts_ = run_facts(resolved, setup, ranks_);
  set_number(facts_, "seconds.load", clock_.seconds());
}

void Launch::start_anew() {
  state_.x = setup_->problem->start();
  if (const auto aside = folder_.move_outputs_aside())
    say(fmt::format("the earlier run was moved to {}", aside->string()));
  writer_->write_now(state_);  // from now on the folder says which job it belongs to
}

void Launch::resume() {
  const Description& description = setup_->problem->description;
  if (state_.x.size() != description.unknowns || state_.x.precision() != description.precision) {
    throw input_error(
        "{}: the checkpoint has {} unknowns, but the job now has {}; start anew with --fresh",
        folder_.path().string(), state_.x.size(), description.unknowns);
  }
  ended_by_ = reason_named(state_.stop_reason);
  if (ended_by_ && still_holds(*ended_by_, setup_->settings.stop, state_.steps)) return;
  inform(fmt::format("resuming from step {} (epoch {:.2f})", state_.steps,
                     setup_->settings.epochs_in(state_.steps)));
  state_.stop_reason.clear();
  // The spacing of the evaluations may have changed.
  if (!state_.history.empty())
    state_.next_mark =
        setup_->settings.mark_after(static_cast<std::uint64_t>(state_.history.at("step").back()));
  // First the checkpoint stops claiming to be finished, and only then does its result go.
  if (std::exchange(ended_by_, std::nullopt)) writer_->write_now(state_);
  const bool is_ahead =
      read_summary(folder_.summary()).value_or(Summary::object()).value("steps", std::uint64_t{0}) >
      state_.steps;
  if (const auto aside = folder_.clear_results(is_ahead))
    say(fmt::format("a result from beyond this checkpoint was moved to {}", aside->string()));
}

ExitCode Launch::solve(Transport& transport) {
  Supervisor supervisor(arguments_, *job_, setup_->settings, folder_, *writer_, facts_, clock_,
                        state_);
  std::optional<StopReason> reason = ended_by_;
  try {
    Server server(*setup_->problem, setup_->settings, setup_->truth, state_, transport, supervisor);
    if (reason && has_result()) {
      say_finished("what ended it holds under the new budget too, so ");
      return ExitCode::finished;
    }
    if (!reason) reason = server.run();
    // Before the last evaluation: time may be short, and a failed write must not lose the work.
    if (!is_interruption(*reason)) state_.stop_reason = name_of(*reason);
    writer_->write_now(state_);
    const Outcome outcome = server.conclude();
    supervisor.finish();
    return finish(*reason, outcome);
  } catch (const std::exception&) {
    supervisor.note_failure(state_, current_error());
    throw;
  }
}

ExitCode Launch::finish(StopReason reason, const Outcome& outcome) {
  const Summary summary =
      write_results(folder_, *job_, *setup_, state_, reason, outcome, facts_, clock_);
  fs::remove(folder_.progress());
  fs::remove(folder_.stop_request());
  say(fmt::format("{}Results are in {}; open {}", outcome_text(summary), folder_.path().string(),
                  folder_.report().string()));
  return is_interruption(reason) ? ExitCode::stopped_early : ExitCode::finished;
}

}  // namespace psgd
