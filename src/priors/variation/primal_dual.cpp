#include "variation/primal_dual.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "protocol/encoding.hpp"
#include "variation/course.hpp"
#include "variation/overlaps.hpp"
#include "variation/record.hpp"

namespace psgd {
namespace {

using Phase = Course::Phase;

/// A part that its workers hold.
struct Engagement {
  Leg leg;  ///< the last one sent
  std::optional<Overlaps> overlaps;
  // Of each member, within one step or at the end of the leg.
  std::vector<Payload> payloads;
  std::vector<LegReport> reports;
  std::size_t answers = 0;
  bool has_reported = false;
};

/// The legs that a worker takes together, on images that are its alone. They end together too.
struct Round {
  std::vector<std::size_t> parts;
  std::vector<Payload> payloads;  ///< until it is sent
  bool is_sent = false;
};

class PrimalDual final : public Algorithm {
 public:
  PrimalDual(const PenalisedFit& fit, const ServerContext& server) : Algorithm(server), fit_(fit) {
    courses_.reserve(fit.scales.size());
    for (std::size_t image = 0; image < fit.scales.size(); ++image)
      courses_.emplace_back(fit, problem_, image, state_.x[fit.extent(image)]);
  }

  void exchange_state(StateArchive& archive) override {
    for (Course& course : courses_) course.exchange_state(archive);
    take_stock();
  }

  void begin() override { rounds_.resize(settings_.workers()); }

  void hand_out() override {
    if (std::exchange(is_new_, false)) begin_rounds();
    end_legs();
  }

  void merge(std::size_t worker, const Reply& reply, const Payload& payload) override {
    const auto message = decode<VariationReply>(reply.body);
    const std::size_t number = std::visit([](const auto& own) { return own.part; }, message);
    const Part& part = fit_.parts[number];
    Engagement& engagement = engaged_.at(number);
    const auto* report = std::get_if<LegReport>(&message);
    engagement.payloads[part.index_of(worker)] = payload;
    if (report != nullptr) engagement.reports[part.index_of(worker)] = *report;
    if (++engagement.answers < part.members.size()) return;
    engagement.answers = 0;
    engagement.has_reported = report != nullptr;
    if (engagement.has_reported) return end_legs();
    const std::vector<Payload> answers = engagement.overlaps->answers(engagement.payloads);
    for (std::size_t k = 0; k < answers.size(); ++k)
      send(part.members[k], Overlap{number}, answers[k]);
  }

  // Each image has its own part of a budget, so the sum of the steps may pass it. Where a budget
  // has cut a leg, a longer run would not have paused.
  [[nodiscard]] bool can_pause() const override {
    return open_courses_ == 0 || (state_.done.steps < settings_.stop.budget && !is_cut_);
  }

  [[nodiscard]] const Measurement* measurement() const override {
    return state_.done.steps > 0 ? &measurement_ : nullptr;
  }

  [[nodiscard]] std::optional<Ending> ending() const override {
    if (open_courses_ > 0) return std::nullopt;
    return ending_of(courses_, fit_, settings_.stop);
  }

  [[nodiscard]] std::optional<double> forecast() const override {
    double left = 0;
    double used = 0;
    double finished = 0;
    for (std::size_t image = 0; image < courses_.size(); ++image) {
      if (!courses_[image].is_over() || fit_.scales[image].leader == image) continue;
      used += static_cast<double>(courses_[image].equations_used);
      ++finished;
    }
    const std::uint64_t usual =
        std::ranges::max_element(courses_, {}, &Course::usual_steps)->usual_steps();
    if (usual == 0 && finished == 0) return Algorithm::forecast();
    for (std::size_t image = 0; image < courses_.size(); ++image) {
      const Course& course = courses_[image];
      // A slice that follows another's search is best foretold by those that did.
      const bool is_alike =
          finished > 0 && course.phase == Phase::waiting && fit_.scales[image].leader != image;
      left += is_alike ? used / finished : course.equations_left(usual);
    }
    return std::min(
        left, static_cast<double>(settings_.stop.budget) - static_cast<double>(state_.done.steps));
  }

  void describe(Facts& facts) const override { describe_choices(courses_, fit_, facts); }
  void attach(Attachments& attachments) const override { attach_searches(courses_, attachments); }

  [[nodiscard]] std::vector<double> lessons() const override {
    std::vector<std::optional<Penalty>> penalties(courses_.size());
    for (std::size_t image = 0; image < courses_.size(); ++image) {
      if (courses_[image].phase >= Phase::finishing) penalties[image] = choice_in_units(image);
    }
    return lessons_of(fit_.scales, penalties);
  }

 private:
  void send(const Member& member, const VariationTask& task, Payload payload = {}) {
    dispatcher_.send(member.worker, {encode(task)}, std::move(payload));
  }

  /// Of the course's present part, rounded up.
  [[nodiscard]] std::uint64_t epochs_left(const Course& course) const {
    const std::uint64_t share = ceil_div(settings_.stop.budget, courses_.size());
    return ceil_div(share - std::min(share, course.equations_used),
                    fit_.parts[course.part()].equations);
  }
  [[nodiscard]] bool is_open(const Course& course) const {
    return !course.is_over() && epochs_left(course) > 0;
  }

  void take_stock() {
    open_courses_ =
        std::ranges::count_if(courses_, [&](const Course& own) { return is_open(own); });
    is_cut_ = courses_.size() == 1 && courses_.front().is_between_marks();
    measurement_ = {.is_partial = true};
    for (const Course& course : courses_) measurement_.residual_square += course.residual_square;
  }

  [[nodiscard]] Penalty choice_in_units(std::size_t image) const {
    const Penalty chosen = courses_[image].choice().penalty;
    const Penalty units = fit_.scales[image].units();
    return {chosen.weight / units.weight, chosen.rounding / units.rounding};
  }

  /// Returns false if it must wait for its leader.
  bool open(std::size_t image) {
    Course& course = courses_[image];
    const Scales& own = fit_.scales[image];
    const Course& leader = courses_[own.leader];
    if (course.phase != Phase::waiting) return true;
    if (fit_.weight) {
      course.approach_given_weight();
    } else if (own.searches(image)) {
      course.begin_search();
    } else if (own.precedent || leader.phase >= Phase::finishing || !is_open(leader)) {
      const Penalty theirs = own.precedent ? *own.precedent : choice_in_units(own.leader);
      course.begin_finish({{theirs.weight * own.units().weight,
                            fit_.rounding.value_or(theirs.rounding * own.units().rounding)},
                           own.precedent ? 0 : leader.choice().multiplicative_steps});
    }
    return course.phase != Phase::waiting;
  }

  /// Null for an image that workers share.
  Round* round_of(std::size_t image) {
    const Part& whole = fit_.parts[image];
    return whole.is_shared() ? nullptr : &rounds_[whole.members.front().worker];
  }

  /// While a worker still searches, its last descents wait, so that they can all go together.
  [[nodiscard]] bool awaits_company(std::size_t image) const {
    const Course& course = courses_[image];
    const std::size_t worker = fit_.parts[image].members.front().worker;
    const auto is_searching = [&](std::size_t own) {
      return fit_.scales[own].searches(own) && courses_[own].phase < Phase::finishing &&
             is_open(courses_[own]);
    };
    if (fit_.weight || fit_.parts[image].is_shared() || fit_.company[worker].most == 1 ||
        fit_.company[worker].searches || is_searching(image) || course.is_well_into_finish())
      return false;
    for (std::size_t other = 0; other < courses_.size(); ++other) {
      const Part& whole = fit_.parts[other];
      if (is_searching(other) && !whole.is_shared() && whole.members.front().worker == worker)
        return true;
    }
    return false;
  }

  /// Others join a round only while they can keep step with it. That follows from the courses
  /// alone, so a resumed run has the same rounds.
  [[nodiscard]] bool has_room(const Round& round, std::size_t image) const {
    const std::size_t most = fit_.company[fit_.parts[image].members.front().worker].most;
    if (round.is_sent || round.parts.size() == most || awaits_company(image)) return false;
    return courses_[image].phase != Phase::waiting ||
           std::ranges::none_of(round.parts, [&](std::size_t part) {
             return courses_[fit_.parts[part].image].is_well_into_finish();
           });
  }

  /// A worker takes its own images a round at a time, and beside them those that it shares. Those
  /// that have begun go first, and then the leaders, since others wait for them.
  void begin_rounds() {
    const auto turn_of = [&](std::size_t image) {
      return courses_[image].phase != Phase::waiting ? 0
             : fit_.scales[image].searches(image)    ? 1
                                                     : 2;
    };
    for (const int turn : {0, 1, 2}) {
      for (std::size_t image = 0; image < courses_.size(); ++image) {
        const Course& course = courses_[image];
        const Round* round = round_of(image);
        if (turn_of(image) == turn && is_open(course) && !engaged_.contains(course.part()) &&
            (round == nullptr || has_room(*round, image)) && open(image))
          begin_leg(image, false);
      }
    }
    for (Round& round : rounds_) {
      for (std::size_t k = 0; k < round.payloads.size(); ++k) {
        Leg leg = engaged_.at(round.parts[k]).leg;
        leg.is_followed = k + 1 < round.parts.size();
        send(fit_.parts[leg.part].members.front(), leg, round.payloads[k]);
      }
      round.payloads.clear();
      round.is_sent = !round.parts.empty();
    }
  }

  void begin_leg(std::size_t image, bool goes_on) {
    Course& course = courses_[image];
    Leg leg = course.next_leg(epochs_left(course));
    const Part& part = fit_.parts[leg.part];
    const auto [found, is_new] = engaged_.try_emplace(leg.part);
    Engagement& engagement = found->second;
    if (is_new) {
      if (part.is_shared()) engagement.overlaps.emplace(fit_.grid, part, state_.x.precision());
      engagement.payloads.resize(part.members.size());
      engagement.reports.resize(part.members.size());
    }
    const Leg& last = engagement.leg;
    leg.finds_curvatures = is_new || leg.is_multiplicative != last.is_multiplicative ||
                           (leg.is_multiplicative && leg.holds_out != last.holds_out);
    engagement.leg = leg;
    under_way_.push_back(leg.part);
    for (const Member& member : part.members) {
      Payload start =
          goes_on ? Payload() : Payload(Bundle().add(course.iterates(), member.window).pack());
      if (Round* round = round_of(image)) {
        round->parts.push_back(leg.part);
        round->payloads.push_back(std::move(start));
      } else {
        send(member, leg, std::move(start));
      }
    }
  }

  /// The parts whose legs end with this one's.
  std::vector<std::size_t> company_of(std::size_t part) {
    const Round* round = round_of(fit_.parts[part].image);
    return round != nullptr ? round->parts : std::vector{part};
  }

  /// Until the history is due for a row. In a deterministic run none overtakes another.
  void end_legs() {
    while (state_.done.steps < state_.next_mark || !can_pause()) {
      const auto next = std::ranges::find_if(under_way_, [&](std::size_t number) {
        const auto has_reported = [&](std::size_t own) { return engaged_.at(own).has_reported; };
        return has_reported(number) && std::ranges::all_of(company_of(number), has_reported);
      });
      if (next == under_way_.end() || (fit_.keeps_order && next != under_way_.begin())) return;
      const std::vector<std::size_t> parts = company_of(*next);
      if (Round* round = round_of(fit_.parts[*next].image)) *round = {};
      for (const std::size_t number : parts) {
        std::erase(under_way_, number);
        end_leg(number);
      }
      begin_rounds();
    }
  }

  void end_leg(std::size_t number) {
    const Part& part = fit_.parts[number];
    Course& course = courses_[part.image];
    Engagement& engagement = engaged_.at(number);
    const Leg leg = engagement.leg;
    engagement.has_reported = false;
    const auto payloads =
        std::exchange(engagement.payloads, std::vector<Payload>(part.members.size()));
    LegReport sum;
    for (const LegReport& report : engagement.reports) {
      sum.first.add(report.first);
      sum.last.add(report.last);
      sum.all.add(report.all);
    }
    const bool was_searching = course.phase == Phase::searching;
    const bool goes_on = course.take_leg(leg, sum, payloads);
    const bool goes_next = is_open(course) && !awaits_company(part.image);
    if (!goes_next || course.part() != number) release(number);
    if (goes_next) begin_leg(part.image, goes_on);
    take_stock();
    for (const Member& member : part.members) {
      dispatcher_.count(
          {.worker = member.worker,
           .done = {leg.epochs * member.equations},
           .residual = std::sqrt(sum.last.residual_square / static_cast<double>(part.equations))});
    }
    if (was_searching && course.phase != Phase::searching)
      dispatcher_.note(choice_note(course,
                                   problem_.stack ? problem_.stack->pilot[part.image] : part.image,
                                   courses_.size()));
  }

  void release(std::size_t number) {
    const Part& part = fit_.parts[number];
    for (const Member& member : part.members) send(member, Release{number});
    engaged_.erase(number);
  }

  const PenalisedFit& fit_;
  std::vector<Course> courses_;
  std::size_t open_courses_ = 0;
  bool is_cut_ = false;
  Measurement measurement_;

  std::map<std::size_t, Engagement> engaged_;  ///< by the part
  std::vector<Round> rounds_;                  ///< by the worker
  std::deque<std::size_t> under_way_;  ///< the parts with a leg, in the order of their sending
  bool is_new_ = true;
};

}  // namespace

std::unique_ptr<Algorithm> make_primal_dual(const PenalisedFit& fit, const ServerContext& server) {
  return std::make_unique<PrimalDual>(fit, server);
}

}  // namespace psgd
