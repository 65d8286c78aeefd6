#include "variation/course.hpp"

#include "numerics/kernels.hpp"

namespace psgd {

Course::Course(const PenalisedFit& fit, const Problem& problem, std::size_t image, MutableView x)
    : residual_square(fit.scales[image].data_square),
      search(fit, fit.scales[image]),
      fit_(fit),
      problem_(problem),
      image_(image),
      x_(x),
      companions_(1 + fit.grid.directions()) {}

void Course::exchange_trials(StateArchive& archive, const std::string& name) {
  std::vector<double> numbers;
  for (const Trial& trial : search.trials) {
    const Candidate& own = trial.candidate;
    numbers.insert(numbers.end(),
                   {own.penalty.weight, own.penalty.rounding, own.multiplicative_steps,
                    trial.quality.score, trial.quality.misfit, trial.quality.slope,
                    trial.quality.density, trial.has_converged ? 1.0 : 0.0});
  }
  archive(name, numbers);
  search.trials.clear();
  for (std::span row(numbers); row.size() >= 8; row = row.subspan(8))
    search.trials.push_back(
        {{{row[0], row[1]}, row[2]}, {row[3], row[4], row[5], row[6]}, row[7] != 0});
}

// A stack may have thousands of images, so one that is not under way takes a single list.
void Course::exchange_state(StateArchive& archive) {
  const auto named = [&](std::string_view field) { return fmt::format("{}_{}", field, image_); };
  Candidate& own = descent_.candidate;
  std::vector<double> outline;
  if (phase != Phase::waiting)
    outline = {static_cast<double>(phase),
               static_cast<double>(equations_used),
               residual_square,
               own.penalty.weight,
               own.penalty.rounding,
               own.multiplicative_steps};
  archive(named("outline"), outline);
  if (outline.size() < 6) return;
  phase = static_cast<Phase>(outline[0]);
  equations_used = static_cast<std::uint64_t>(outline[1]);
  residual_square = outline[2];
  own = {{outline[3], outline[4]}, outline[5]};
  exchange_trials(archive, named("trials"));
  if (is_over()) return;
  descent_.fields([&](const char* field, auto& value) { archive(named(field), value); });
  archive(named("best"), best_);
  archive(named("best_weight"), best_weight_);
  archive(named("at_mark"), at_mark_);
  for (std::size_t k = 0; k < companions_.size(); ++k)
    archive(named(k == 0 ? "ahead" : fmt::format("dual{}", k)), companions_[k]);
}

std::vector<MutableView> Course::iterates() {
  std::vector<MutableView> all{x_};
  for (Vector& companion : companions_) {
    if (companion.size() != x_.size) companion = Vector(x_.precision, x_.size);
    all.push_back(companion);
  }
  return all;
}

void Course::start_descent(const Candidate& candidate, bool is_trial) {
  descent_.restart(candidate, is_trial ? std::optional(search.best_score()) : std::nullopt,
                   problem_.structure, fit_.tolerance);
  if (candidate.is_multiplicative()) {
    // What the steps have not yet reached stays flat, and that is all their regularisation.
    for (const Range& range : fit_.grid.values_of(fit_.parts[part()].rows))
      fill(x_[range], fit_.scales[image_].mean);
  } else if (!best_.empty()) {
    const std::vector<MutableView> all = iterates();
    Bundle().add(all, sampled_values()).unpack(best_);
    // In even regions the penalty holds the noise with the same force, however large its weight.
    const double ratio = best_weight_ / candidate.penalty.weight;
    for (const MutableView dual : std::span(all).subspan(2)) scale(dual, std::min(1.0, ratio));
  }
}

// On the gallery a search has about five trials. Later ones start from the best so far and are
// shorter than the first; the last descent is longer.
double Course::equations_left(std::uint64_t usual) const {
  if (is_over()) return 0;
  const auto batches =
      static_cast<double>(descent_.batches > 0 ? descent_.batches : problem_.structure.batches);
  const auto cost = [&](std::size_t own_part, double times, std::uint64_t done) {
    // What outlasts the forecast is likely to need a third more.
    const auto steps = static_cast<double>(done);
    return std::max(times * static_cast<double>(usual) - steps, steps / 3) *
           static_cast<double>(fit_.parts[own_part].equations) / batches;
  };
  const double last = cost(image_, 1.5, phase == Phase::finishing ? descent_.steps : 0);
  if (phase == Phase::finishing || fit_.weight || !fit_.scales[image_].searches(image_))
    return last;
  const double trials = std::max(0.0, 4 - static_cast<double>(search.trials.size()));
  const std::size_t sample = fit_.sample_of(image_);
  return last + cost(sample, 0.7, descent_.steps) + cost(sample, 0.7 * trials, 0);
}

void Course::begin_search() {
  phase = Phase::searching;
  start_descent(*search.next(), true);
}

void Course::begin_finish(const Candidate& candidate) {
  phase = Phase::finishing;
  start_descent(candidate, false);
  best_ = {};
}

void Course::approach_given_weight() {
  constexpr double stride = 5;
  const double last = phase == Phase::waiting ? fit_.scales[image_].cautious_weight
                                              : descent_.candidate.penalty.weight;
  const double given = fit_.weight.value_or(0);
  const bool is_near = given == 0 || 2 * stride * given > last;
  begin_finish({{is_near ? given : last / stride, fit_.rounding.value_or(0)}});
}

Leg Course::next_leg(std::uint64_t most_epochs) const {
  Leg leg = descent_.next_leg(most_epochs, fit_.scales[image_], fit_.grid);
  leg.part = part();
  return leg;
}

void Course::end_trial(Descent::Finding finding) {
  search.trials.push_back(descent_.trial(finding, fit_.scales[image_]));
  if (search.is_last_nearest()) {
    best_ = Bundle().add(iterates(), sampled_values()).pack();
    best_weight_ = descent_.candidate.penalty.weight;
  }
  const auto next = search.next();
  next ? start_descent(*next, true) : begin_finish(search.choice());
}

/// From the last mark to the x in these reports, as the root mean square over the pixels. Those
/// beyond the frame settle last, and nobody sees them.
double Course::movement(const std::vector<Payload>& payloads) const {
  const View before = at_mark_.empty() ? View(x_) : at_mark_.view();
  const Grid& grid = fit_.grid;
  double square = 0;
  std::size_t values = 0;
  for (std::size_t k = 0; k < payloads.size(); ++k) {
    for_each_range(fit_.parts[part()].members[k].owned, [&](Range at, Range packed) {
      for (std::size_t first = 0; first < at.size(); first += grid.line()) {
        const Range seen = grid.framed((at.begin + first) / grid.line());
        const Range own{first + seen.begin, first + seen.end};
        square += squared_distance(payloads[k].values[packed][own], before[at][own]);
        values += own.size();
      }
    });
  }
  return std::sqrt(square * static_cast<double>(grid.channels) / static_cast<double>(values));
}

bool Course::take_leg(const Leg& leg, const LegReport& sum, const std::vector<Payload>& payloads) {
  using enum Descent::Finding;
  const Part& own = fit_.parts[part()];
  const auto pixels =
      static_cast<double>(region_size(own.rows) * fit_.grid.planes * fit_.grid.columns);
  const bool is_whole = descent_.ends_at_mark(leg);
  const std::uint64_t steps_before = descent_.steps;
  const auto finding = descent_.review(leg, {sum, pixels, movement(payloads)}, fit_.scales[image_]);
  equations_used += leg.epochs * own.equations;
  const bool has_moved = descent_.steps > steps_before;
  if (has_moved) {
    if (is_whole || at_mark_.empty()) at_mark_ = is_whole ? Vector() : Vector::copy_of(x_);
    for (std::size_t k = 0; k < payloads.size(); ++k)
      Bundle().add(iterates(), own.members[k].owned).unpack(payloads[k].values);
    residual_square = sum.last.residual_square * static_cast<double>(fit_.parts[image_].equations) /
                      static_cast<double>(own.equations);
  }
  if (finding == goes_on || finding == failed) return finding == goes_on;
  if (phase == Phase::searching) {
    end_trial(finding);
    return false;
  }
  if (fit_.weight && descent_.candidate.penalty.weight != *fit_.weight) {
    approach_given_weight();
    return false;
  }
  phase = finding == converged ? Phase::converged : Phase::exhausted;
  for (Vector& companion : companions_) companion = {};
  return false;
}

}  // namespace psgd
