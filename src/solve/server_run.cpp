#include "solve/server_run.hpp"

#include "solve/fingerprint.hpp"
#include "solve/resume.hpp"
#include "solve/summarise.hpp"

namespace psgd {

ServerRun::ServerRun(const Job& job, const Setup& setup, Context& context, WorkerPool& pool,
                     Summary facts)
    : job_(job),
      setup_(setup),
      context_(context),
      observer_(*context.observer),
      identity_(std::exchange(context.identity, std::nullopt)),
      facts_(std::move(facts)) {
  StateGroup saved;
  if (auto stored = std::exchange(context.resume, std::nullopt)) {
    for (const std::string& line : take_over(*stored, setup, context.resume_place))
      observer_.note(line);
    state_ = std::move(stored->state);
    saved = std::move(stored->algorithm_state);
  } else {
    state_.x = setup.problem.start();
  }
  server_.emplace(
      setup.problem, setup.settings, *setup.plan, state_, std::move(saved), pool,
      Server::Hooks{[this] { return observer_.tick(*this); },
                    [this](const MergedUpdate& update) { observer_.merged(update, *this); },
                    [this](const std::string& line) { observer_.note(line); }});
}

Outcome ServerRun::run() {
  observer_.started(*this);
  try {
    reason_ = reason_named(state_.stop_reason);
    if (!reason_) reason_ = server_->run();
    if (!is_interruption(*reason_)) state_.stop_reason = name_of(*reason_);
    observer_.stopped(*this);
    return server_->conclude();
  } catch (const std::exception&) {
    observer_.failed(*this, current_error());
    throw;
  }
}

Summary ServerRun::progress() const {
  Summary summary = facts_;
  add_progress(summary, state_, setup_.settings);
  if (const auto& stack = setup_.problem.stack) {
    set_number(summary, "epochs", settings().epochs_in(state_.done.steps) * stack->pilot_share());
    summary["pilot"] = {{"slices", stack->pilot}, {"steps", state_.done.steps}};
  }
  Facts own;
  server_->describe(own);
  add_facts(summary, own);
  return summary;
}

Checkpoint ServerRun::checkpoint() const {
  if (!identity_) identity_ = identify(job_, *context_.catalog);
  return {.state = state_,
          .algorithm = setup_.method,
          .algorithm_state = server_->algorithm_state(),
          .workers = setup_.settings.workers(),
          .job = to_toml(setup_.resolved),
          .identity = *identity_};
}

}  // namespace psgd
