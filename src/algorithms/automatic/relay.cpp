// The last byte of each task and reply is the number of its stage.
#include "automatic/relay.hpp"

namespace psgd {
namespace {

class Relay final : public Algorithm, private ForwardingDispatcher {
 public:
  Relay(const ServerContext& server, const std::vector<StagePlan>& stages)
      : Algorithm(server), ForwardingDispatcher(server.dispatcher), stages_(stages) {
    make_stage();
  }

  void exchange_state(StateArchive& archive) override {
    archive("stage", index_);
    if (archive.is_loading()) make_stage();
    stage_->exchange_state(archive);
  }

  void begin() override { stage_->begin(); }

  void hand_out() override {
    if (!stage_->handover()) stage_->hand_out();
    const auto reason = stage_->handover();
    if (!reason || dispatcher_.is_evaluating()) return;
    ++index_;
    make_stage();
    dispatcher_.note(fmt::format("method: {} from epoch {:.4g}, because {}", stages_[index_].name,
                                 settings_.epochs_in(state_.done.steps), *reason));
    stage_->begin();
    if (state_.done.steps < state_.next_mark) stage_->hand_out();
  }

  void merge(std::size_t worker, const Reply& reply, const Payload& payload) override {
    if (static_cast<std::size_t>(reply.body.back()) == index_)
      stage_->merge(worker, {reply.body.substr(0, reply.body.size() - 1)}, payload);
  }

  [[nodiscard]] bool can_pause() const override { return stage_->can_pause(); }
  [[nodiscard]] Payload estimate() const override { return stage_->estimate(); }
  [[nodiscard]] const Measurement* measurement() const override { return stage_->measurement(); }
  void note_snapshot() override { stage_->note_snapshot(); }
  [[nodiscard]] bool expects_failures() const override { return stage_->expects_failures(); }
  bool recovers_from(const Snapshot& snapshot) override { return stage_->recovers_from(snapshot); }
  std::optional<StopReason> review(const Snapshot& snapshot,
                                   std::optional<StopReason> by_rules) override {
    return stage_->review(snapshot, by_rules);
  }
  void return_to_snapshot() override { stage_->return_to_snapshot(); }
  [[nodiscard]] std::optional<Ending> ending() const override { return stage_->ending(); }

  void describe(Facts& facts) const override {
    facts["method"] = stages_[index_].name;
    stage_->describe(facts);
  }
  void attach(Attachments& attachments) const override { stage_->attach(attachments); }

 private:
  void make_stage() { stage_ = stages_.at(index_).stage({problem_, settings_, state_, *this}); }

  void send(std::size_t worker, Task task, Payload payload) override {
    task.body.push_back(static_cast<char>(index_));
    dispatcher_.send(worker, std::move(task), std::move(payload));
  }

  const std::vector<StagePlan>& stages_;
  std::size_t index_ = 0;
  std::unique_ptr<Stage> stage_;
};

class RelayRunner final : public TaskRunner, private Outbox {
 public:
  RelayRunner(Workspace& workspace, const std::vector<StagePlan>& stages)
      : workspace_(workspace), stages_(stages) {}

  void run(const Task& task, const Payload& payload, Outbox& outbox) override {
    outbox_ = &outbox;
    if (std::exchange(index_, task.body.back()) != task.body.back())
      runner_ = stages_.at(index_).plan->runner(workspace_);
    if (!runner_) return;
    try {
      runner_->run({task.body.substr(0, task.body.size() - 1)}, payload, *this);
    } catch (const NotFinite&) {
      if (!stages_[index_].survives_failures) throw;
      runner_.reset();
      send({Reply{}});
    }
  }

 private:
  void send(Message message) override {
    std::get<Reply>(message.header).body.push_back(index_);
    outbox_->send(std::move(message));
  }
  void after_steps(std::size_t steps) override { outbox_->after_steps(steps); }
  void after_sweep(std::size_t equations) override { outbox_->after_sweep(equations); }
  bool is_called_off() override { return outbox_->is_called_off(); }

  Workspace& workspace_;
  const std::vector<StagePlan>& stages_;
  char index_ = 'z';  ///< no stage has this number
  std::unique_ptr<TaskRunner> runner_;
  Outbox* outbox_ = nullptr;
};

}  // namespace

std::unique_ptr<Algorithm> relay(const ServerContext& server,
                                 const std::vector<StagePlan>& stages) {
  return std::make_unique<Relay>(server, stages);
}

std::unique_ptr<TaskRunner> relay_runner(Workspace& workspace,
                                         const std::vector<StagePlan>& stages) {
  return std::make_unique<RelayRunner>(workspace, stages);
}

}  // namespace psgd
