#include "variation/runner.hpp"

#include <algorithm>
#include <map>

#include "protocol/encoding.hpp"
#include "variation/window.hpp"

namespace psgd {
namespace {

class VariationRunner final : public TaskRunner {
 public:
  VariationRunner(const PenalisedFit& fit, Workspace& workspace)
      : fit_(fit), workspace_(workspace), company_(fit.company[workspace.index]) {}

  void run(const Task& task, const Payload& payload, Outbox& outbox) override {
    const auto order = decode<VariationTask>(task.body);
    if (const auto* leg = std::get_if<Leg>(&order)) {
      Window& window = window_of(leg->part);
      window.begin(*leg, payload);
      if (window.part().is_shared()) return go_on_shared(window, outbox);
      round_.push_back(&window);
      if (!leg->is_followed) take_round(outbox);
    } else if (const auto* overlap = std::get_if<Overlap>(&order)) {
      windows_.at(overlap->part).take_overlap(payload);
      go_on_shared(windows_.at(overlap->part), outbox);
    } else {
      windows_.erase(std::get<Release>(order).part);
    }
  }

 private:
  [[nodiscard]] Vector as_long_as_x() const {
    return {workspace_.x.precision(), workspace_.x.size()};
  }

  Window& window_of(std::size_t part) {
    auto addressed = addressed_.lock();
    if (!addressed)
      addressed_ = addressed =
          std::make_shared<Addressed>(Addressed{as_long_as_x(), as_long_as_x()});
    return windows_.try_emplace(part, fit_, part, workspace_, addressed).first->second;
  }

  void go_on_shared(Window& window, Outbox& outbox) {
    if (window.is_done()) return outbox.send(window.report());
    pass({&window}, outbox);
    outbox.send(window.overlap());
  }

  [[nodiscard]] bool has_company(const Window& window) const {
    return company_.most > 1 && !window.part().is_shared() &&
           (company_.searches || !window.leg().holds_out);
  }

  void take_round(Outbox& outbox) {
    for (std::vector<Window*> left = round_; !left.empty();) {
      Window* const first = std::ranges::min(left, {}, &Window::stage);
      std::vector<Window*> together;
      std::ranges::copy_if(left, std::back_inserter(together), [&](const Window* other) {
        return other == first ||
               (has_company(*first) && has_company(*other) && other->stage() == first->stage());
      });
      pass(together, outbox);
      for (Window* window : together) window->use_gradient();
      std::erase_if(left, std::mem_fn(&Window::is_done));
    }
    for (Window* window : std::exchange(round_, {})) outbox.send(window->report());
  }

  /// Leaves each window's gradient in it.
  void pass(const std::vector<Window*>& windows, Outbox& outbox) {
    const Problem& problem = workspace_.problem;
    Window& first = *windows.front();
    const bool finds_curvatures = first.leg().finds_curvatures;
    Vector ones = finds_curvatures ? as_long_as_x() : Vector();
    equations_.clear();
    for (Window* window : windows) window->begin_pass(equations_, ones);
    const Evaluator::Response respond = [&](std::size_t i, MutableView values) {
      if (windows.size() == 1) return first.respond(i, values);
      const auto image_of = [](const Window* window) { return window->part().image; };
      (*std::ranges::find(windows, problem.structure.image_of(*problem.shard, i), image_of))
          ->respond(i, values);
    };
    const auto addressed = addressed_.lock();
    const auto add =
        has_company(first) ? &Evaluator::add_responses_in_company : &Evaluator::add_responses;
    const std::size_t unevaluable =
        equations_.empty()
            ? 0
            : (*workspace_.evaluator.*add)(equations_, finds_curvatures ? ones : addressed->ahead,
                                           respond, addressed->gradients);
    if (!finds_curvatures) first.note_unevaluable(unevaluable);
    outbox.after_steps(equations_.size());
  }

  const PenalisedFit& fit_;
  Workspace& workspace_;
  PenalisedFit::Company company_;
  std::weak_ptr<Addressed> addressed_;  ///< freed with the last window
  std::map<std::size_t, Window> windows_;
  std::vector<Window*> round_;
  std::vector<std::size_t> equations_;
};

}  // namespace

std::unique_ptr<TaskRunner> make_variation_runner(const PenalisedFit& fit, Workspace& workspace) {
  return std::make_unique<VariationRunner>(fit, workspace);
}

}  // namespace psgd
