#include "launch/supervisor.hpp"

#include <cstring>

namespace psgd {

Supervisor::Supervisor(const Job& job, const LaunchOptions& options, const FigureTable& figures,
                       const Run& run, RunFolder& folder, CheckpointWriter& writer)
    : options_(options),
      folder_(folder),
      writer_(writer),

      checkpoint_every_(*job.seconds("output.checkpoint_every")),

      last_checkpoint_step_(run.state().done.steps) {
  if (!options.quiet)
    line_.emplace(run.settings(), figures.at(job.kind()).progress_columns, last_checkpoint_step_,
                  options.say);
}

void Supervisor::tick(const Run& run) {
  const RunState& state = run.state();
  const double now = clock_.seconds();
  if (now - last_checkpoint_time_ >= checkpoint_every_ &&
      state.done.steps != last_checkpoint_step_ && writer_.is_idle()) {
    writer_.write_in_background(run.checkpoint());
    last_checkpoint_time_ = now;
    last_checkpoint_step_ = state.done.steps;
  }
  if (now < next_look_) return;
  next_look_ = now + 0.05;
  writer_.is_idle();  // a failed write ends the run now
  if (line_) line_->update(state, run.forecast());
  if (options_.trace) trace_.flush();
  const bool is_writing =
      writing_progress_.valid() &&
      writing_progress_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  if (now >= next_progress_ && !is_writing) {
    next_progress_ = now + std::clamp(now / 20, 0.5, 10.0);
    folder_.require_own();
    write_progress(run.progress());
  }
}

// The server must not wait for the disk. If it is full, the next checkpoint says so.
void Supervisor::write_progress(Summary progress) {
  writing_progress_ = {};
  writing_progress_ = std::async(std::launch::async, write_summary, folder_.progress(),
                                 std::move(progress), folder_.if_own());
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
  if (!trace_) throw write_error(folder_.trace(), std::strerror(errno));
}

void Supervisor::note_failure(const Run& run, const Error& failure) {
  Summary progress = run.progress();
  progress["failure"] = failure.what();
  write_progress(std::move(progress));
}

}  // namespace psgd
