#include "automatic/opening.hpp"

#include <cmath>

#include "automatic/relay.hpp"

namespace psgd {
namespace {

class OpeningSteps final : public Stage, private ForwardingDispatcher {
 public:
  OpeningSteps(const ServerContext& server, const Plan& plan, double window)
      : Stage(server),
        ForwardingDispatcher(server.dispatcher),
        steps_(plan.algorithm({problem_, settings_, state_, *this})),
        window_(window) {}

  void exchange_state(StateArchive& archive) override {
    steps_->exchange_state(archive);
    archive("cause", cause_);
    archive("window_steps", window_steps_);
    archive("window_square", window_square_);
    archive("last_mean", last_mean_);
    archive("sound_x", sound_x_);
    archive("sound_square", sound_square_);
    archive("sound_unevaluable", sound_unevaluable_);
  }

  void begin() override {
    if (cause_ == Cause::none) steps_->begin();
  }
  void hand_out() override { steps_->hand_out(); }

  void merge(std::size_t worker, const Reply& reply, const Payload& payload) override {
    if (cause_ != Cause::none) return;
    reply.body.empty() ? go_back() : steps_->merge(worker, reply, payload);
    // Rows of small norm can throw the steps on an inconsistent system far off.
    if (cause_ == Cause::slow && last_mean_ * equations() > sound_square_) restore();
  }

  [[nodiscard]] bool can_pause() const override {
    return cause_ == Cause::none ? steps_->can_pause() : state_.done.steps >= settings_.stop.budget;
  }
  void note_snapshot() override { steps_->note_snapshot(); }
  void return_to_snapshot() override { steps_->return_to_snapshot(); }

  [[nodiscard]] bool expects_failures() const override { return !state_.history.empty(); }

  bool recovers_from(const Snapshot& snapshot) override {
    const Measurement& total = snapshot.total;
    if (sound_square_ == infinity) sound_unevaluable_ = total.unevaluable;
    // A tenfold residual is beyond the usual swings of such steps.
    if (total.unevaluable > sound_unevaluable_ ||
        !(total.residual_square < 100 * sound_square_ || total.residual_square == 0)) {
      go_back();
      return true;
    }
    if (total.residual_square < sound_square_) keep(snapshot);
    return false;
  }

  std::optional<StopReason> review(const Snapshot& /*snapshot*/,
                                   std::optional<StopReason> by_rules) override {
    if (by_rules != StopReason::stalled || settings_.stop.patience) return by_rules;
    if (cause_ == Cause::none) cause_ = Cause::slow;
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::string> handover() const override {
    if (cause_ == Cause::none) return std::nullopt;
    return cause_ == Cause::slow ? "steps on single equations gain little by now: no x may fit "
                                   "them all, or they are ill-conditioned"
                                 : "a step on one equation went where the model fails, or far "
                                   "uphill; x is taken back";
  }

 private:
  enum class Cause : std::uint8_t { none, slow, failed };

  [[nodiscard]] double equations() const { return static_cast<double>(settings_.epoch_steps); }

  /// For a matrix the start is as good a place to go back to, and costs no memory.
  void keep(const Snapshot& snapshot) {
    sound_square_ = snapshot.total.residual_square;
    if (!problem_.defaults.matrix_entries) sound_x_ = Vector::copy_of(snapshot.x.values);
  }
  void restore() { state_.x = sound_x_.empty() ? problem_.start() : sound_x_; }
  void go_back() {
    restore();
    cause_ = Cause::failed;
  }

  void count(const MergedUpdate& update) override {
    dispatcher_.count(update);
    const auto steps = static_cast<double>(update.done.steps);
    window_square_ += steps * update.residual * update.residual;
    if ((window_steps_ += steps) < window_) return;
    const double mean = std::exchange(window_square_, 0) / std::exchange(window_steps_, 0);
    // At the tolerance the residual may be down to rounding, and the next evaluation ends the run.
    const double goal = settings_.stop.tolerance.value_or(0);
    if (!(mean < std::exchange(last_mean_, mean) / 2) && mean * equations() >= goal * goal)
      cause_ = Cause::slow;
  }

  std::unique_ptr<Algorithm> steps_;
  double window_;
  Cause cause_ = Cause::none;

  double window_steps_ = 0;
  double window_square_ = 0;
  double last_mean_ = infinity;

  /// The evaluated iterate with the lowest residual.
  Vector sound_x_;
  double sound_square_ = infinity;
  std::uint64_t sound_unevaluable_ = 0;
};

}  // namespace

std::unique_ptr<Stage> opening_steps(const ServerContext& server, const Plan& plan, double window) {
  return std::make_unique<OpeningSteps>(server, plan, window);
}

}  // namespace psgd
