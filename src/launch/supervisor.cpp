#include "launch/supervisor.hpp"

namespace psgd {

Supervisor::Supervisor(const Job& job, const LaunchOptions& options, const FigureTable& figures,
                       const Run& run, RunFolder& folder, CheckpointWriter& writer,
                       const Stopwatch& launch_clock)
    : options_(options),
      folder_(folder),
      writer_(writer),
      clock_(launch_clock),
      wall_time_(job.seconds("stop.wall_time")),
      checkpoint_every_(*job.seconds("output.checkpoint_every")),
      last_checkpoint_time_(launch_clock.seconds()),
      last_checkpoint_step_(run.state().done.steps) {
  if (!options.quiet)
    line_.emplace(run.settings(), figures.at(job.kind()).progress_columns, last_checkpoint_step_);
}

std::optional<StopReason> Supervisor::tick(const Run& run) {
  const RunState& state = run.state();
  const double now = clock_.seconds();
  if (now - last_checkpoint_time_ >= checkpoint_every_ &&
      state.done.steps != last_checkpoint_step_ && writer_.is_idle()) {
    writer_.write_in_background(run.checkpoint());
    last_checkpoint_time_ = now;
    last_checkpoint_step_ = state.done.steps;
  }
  if (options_.is_signalled()) return StopReason::signal;
  if (wall_time_ && now >= *wall_time_) return StopReason::wall_time;
  if (now < next_look_) return std::nullopt;
  next_look_ = now + 0.05;
  writer_.is_idle();  // a failed write ends the run now
  if (line_) line_->update(state, run.forecast());
  if (options_.trace) trace_.flush();
  const bool is_writing =
      writing_progress_.valid() &&
      writing_progress_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  if (now >= next_progress_ && !is_writing) {
    next_progress_ = now + std::clamp(now / 20, 0.5, 10.0);
    // The server must not wait for the disk. If it is full, the next checkpoint says so.
    writing_progress_ =
        std::async(std::launch::async, write_summary, folder_.progress(), run.progress());
  }
  std::error_code ignored;
  return std::filesystem::exists(folder_.stop_request(), ignored)
             ? std::optional(StopReason::requested)
             : std::nullopt;
}

void Supervisor::trace(const MergedUpdate& update, const RunState& state) {
  if (!options_.trace) return;
  if (!trace_.is_open()) {
    const bool is_new = !std::filesystem::exists(folder_.trace());
    trace_.open(folder_.trace(), std::ios::app);
    if (is_new) trace_ << "worker,equation,batch,residual,step,staleness,t,steps_done\n";
  }
  trace_ << fmt::format("{},{},{},{},{},{},{},{}\n", update.worker ? *update.worker + 1 : 0,
                        update.equation, update.done.steps, update.residual, update.step,
                        update.staleness, update.t, state.done.steps);
  if (!trace_)
    throw solver_error("{}: cannot be written; free some space, or run without --trace",
                       folder_.trace().string());
}

void Supervisor::note_failure(const Run& run, const Error& failure) {
  Summary progress = run.progress();
  progress["failure"] = failure.what();
  writing_progress_ = {};
  // In the future, so that a failure of this write does not hide the one that it reports.
  writing_progress_ = std::async(std::launch::async, write_summary, folder_.progress(), progress);
}

void Supervisor::finish() {
  writing_progress_ = {};
  trace_.flush();
}

}  // namespace psgd
