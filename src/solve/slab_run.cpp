#include "solve/slab_run.hpp"

#include "base/text.hpp"
#include "protocol/encoding.hpp"
#include "solve/slab_worker.hpp"

namespace psgd {
namespace {

Lessons lessons_of(const Setup& setup, const Outcome& outcome) {
  const Problem& problem = setup.problem;
  return {.sigma = problem.noise ? *number_in(problem.facts.at("sigma")) : 0,
          .misfit_ratio = problem.noise.value_or(Noise{}).misfit_ratio,
          .epochs = setup.settings.epochs_in(outcome.steps),
          .of_method = outcome.lessons};
}

}  // namespace

SlabRun::SlabRun(const Job& job, const Setup& setup, const ServerRun& pilot, Observer& observer,
                 WorkerPool& pool, SlabStore& store)
    : job_(job),
      setup_(setup),
      stack_(*setup.problem.stack),
      pilot_(pilot),
      observer_(observer),
      pool_(pool),
      store_(store),
      state_{.seconds = pilot.state().seconds} {}

Summary SlabRun::progress() const {
  Summary summary = pilot_.progress();
  summary["steps"] = state_.done.steps;
  set_number(summary, "epochs",
             static_cast<double>(state_.done.steps) / *number_at(summary, "equations"));
  summary["seconds"]["solve"] = state_.seconds;
  summary["slices_done"] = done_;
  summary.erase("residual");
  return summary;
}

Checkpoint SlabRun::checkpoint() const {
  Checkpoint own = pilot_.checkpoint();
  own.state.seconds = state_.seconds;
  return own;
}

void SlabRun::count(const SlabRecord& record) {
  records_.push_back(record);
  done_ += record.images.size();
  state_.done.steps += record.steps;
}

void SlabRun::keep(SlabRecord record, const Payload& images) {
  record.pilot = mark();
  record.seconds = state_.seconds;
  store_.add(record, images);
  count(record);
}

void SlabRun::take_stock(const Outcome& outcome) {
  for (const SlabRecord& record : store_.keep_only(mark())) count(record);
  if (std::ranges::count(records_, stack_.pilot, &SlabRecord::images) == 0)
    keep(record_of(setup_, outcome, stack_, stack_.pilot),
         setup_.problem.result(outcome.returned.x, outcome.returned.total));
  done_before_ = done_;
  std::vector<bool> is_done(stack_.images);
  for (const SlabRecord& record : records_) {
    for (const std::size_t image : record.images) is_done[image] = true;
  }
  for (std::size_t image = 0; image < is_done.size(); ++image) {
    if (!is_done[image]) waiting_.push_back(image);
  }
  height_ = slab_height(job_, setup_, waiting_.size(), settings().workers());
  lessons_ = encode(lessons_of(setup_, outcome));
}

void SlabRun::hand_out(std::size_t worker) {
  if (waiting_.empty()) return;
  // The last round is shared out evenly.
  if (handed_out_++ % settings().workers() == 0)
    height_ = slab_height(job_, setup_, waiting_.size(), settings().workers());
  const auto end =
      waiting_.begin() + static_cast<std::ptrdiff_t>(std::min(height_, waiting_.size()));
  pool_.send(worker, {SlabTask{{waiting_.begin(), end}, lessons_}});
  waiting_.erase(waiting_.begin(), end);
}

void SlabRun::say_progress() {
  const double now = clock_.seconds();
  if (now < next_note_ || done_ == stack_.images) return;
  next_note_ = now + std::clamp(now / 8, 1.0, 120.0);
  const double left =
      now * static_cast<double>(stack_.images - done_) / static_cast<double>(done_ - done_before_);
  observer_.note(fmt::format("{} of {} slices are done, about {} left", done_, stack_.images,
                             format_duration(left)));
}

std::optional<StopReason> SlabRun::run(Outcome& outcome) try {
  take_stock(outcome);
  observer_.note(fmt::format("{} of {} slices are done; the rest go in slabs of {}", done_,
                             stack_.images, height_));
  observer_.started(*this);
  for (std::size_t worker = 0; worker < settings().workers(); ++worker) hand_out(worker);
  // One slab travels while another is stored. More would only fill the server's memory.
  std::size_t free_lanes = 2;
  std::deque<std::size_t> ready;
  while (done_ < stack_.images) {
    state_.seconds = pilot_.state().seconds + clock_.seconds();
    if (const auto reason = observer_.tick(*this)) {
      observer_.stopped(*this);
      return reason;
    }
    for (; free_lanes > 0 && !ready.empty(); --free_lanes, ready.pop_front())
      pool_.send(ready.front(), {SlabTask{}});
    const auto delivery = pool_.receive();
    const auto* reply = delivery ? std::get_if<SlabReply>(&delivery->message.header) : nullptr;
    if (reply == nullptr) continue;
    if (reply->record.empty()) {
      ready.push_back(delivery->worker);
      continue;
    }
    ++free_lanes;
    hand_out(delivery->worker);
    state_.seconds = pilot_.state().seconds + clock_.seconds();
    keep(SlabRecord::from_json(reply->record), delivery->message.payload);
    outcome.workers[delivery->worker].steps += records_.back().steps;
    say_progress();
  }
  outcome.seconds += clock_.seconds();
  outcome.idle_seconds = pool_.idle_seconds();
  return std::nullopt;
} catch (const std::exception&) {
  observer_.failed(*this, current_error());
  throw;
}

}  // namespace psgd
