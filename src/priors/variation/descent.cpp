#include "variation/descent.hpp"

#include <algorithm>

namespace psgd {
namespace {

// Limits for problems that hardly converge; the gallery's images take up to a few hundred steps.
constexpr std::uint64_t most_trial_steps = 3000;
constexpr std::uint64_t most_steps = 20000;
/// By then all that the data fixes well has arrived.
constexpr std::uint64_t quick_steps = 100;

}  // namespace

void Descent::restart(const Candidate& own, std::optional<double> best_score,
                      const Structure& structure, double last_tolerance) {
  const std::uint64_t stable = most_batches == 0 ? structure.batches : most_batches;
  *this = {.candidate = own,
           .holds_out = best_score.has_value(),
           .rival = best_score.value_or(HUGE_VAL),
           .tolerance = last_tolerance,
           .most_batches = stable,
           .batches = stable,
           .may_lengthen = !structure.is_linear,
           .steepness = steepness,
           .first_steps = first_steps == 0 ? steps : first_steps};
}

// Legs grow with the descent, so that a long one costs the server little.
std::uint64_t Descent::next_mark() const {
  const auto last = static_cast<std::uint64_t>(marks.empty() ? 0 : marks.back());
  if (!candidate.is_multiplicative())
    return last + batches * ceil_div(std::clamp<std::uint64_t>(last / 5, 10, 50), batches);
  const std::uint64_t mark = last + std::clamp<std::uint64_t>(last / 6, 1, 50);
  return static_cast<std::uint64_t>(
      std::min(static_cast<double>(mark), candidate.multiplicative_steps));
}

// The method's error bound is least if the balance is the dual's range over the primal's. The first
// is the weight. What a pixel has yet to go is a few times its difference to the next, or more if
// it drifts. In an image without either, the balance must leave the misfit its part of the step.
Leg Descent::next_leg(std::uint64_t most_epochs, const Scales& scales, const Grid& grid) const {
  const double range = candidate.penalty.weight * std::sqrt(grid.gradient_norm_square());
  const double way = std::max(3 * (steepness > 0 ? steepness : scales.steepness), 10 * drift);
  const double most = damping * scales.curvature;
  return {.penalty = candidate.penalty,
          .is_multiplicative = candidate.is_multiplicative(),
          .holds_out = holds_out,
          .measures_start = steps == 0 && batches == 1 && !candidate.is_multiplicative(),
          .batches = batches,
          .epochs = std::min(most_epochs, ceil_div(next_mark() - steps, batches)),
          .age = age,
          .balance = range < most * way ? range / way : most,
          .damping = damping};
}

double Descent::objective_of(const EpochSums& sums) const {
  return sums.misfit / 2 + candidate.penalty.weight * sums.variation.rounded;
}

void Descent::shorten_steps() {
  if (batches > 1) {
    most_batches = batches /= 2;
  } else {
    damping *= 2;
  }
  may_lengthen = false;
  age = 0;
}

void Descent::note_quality(const Evidence& evidence) {
  const EpochSums& sums = evidence.report.last;
  const Variation& variation = sums.variation;
  // The mean over the leg evens out the swing of the momentum.
  const double score = candidate.is_multiplicative()
                           ? sums.held_out / std::max(1.0, sums.held_values)
                           : held_out / std::max(1.0, held_values);
  held_out = held_values = 0;
  const double slope = variation.plain / evidence.pixels;
  quality = {.score = score,
             .misfit = sums.misfit / std::max(1.0, sums.fitted_values),
             .slope = slope,
             .density = variation.square > 0 ? slope * variation.plain / variation.square : 0};
  steepness = std::sqrt(variation.square / evidence.pixels);
  marks.push_back(static_cast<double>(steps));
  scores.push_back(score);
}

Descent::Finding Descent::review_multiplicative(const Scales& scales) {
  if (marks.back() >= candidate.multiplicative_steps) return Finding::converged;
  if (!holds_out) return Finding::goes_on;
  if (marks.size() > 1 && quality.fits_noise(scales)) scores.back() = HUGE_VAL;
  const auto best = std::ranges::min_element(scores);
  const double best_mark = marks[best - scores.begin()];
  const bool is_past_best =
      marks.back() > best_mark + 2 && scores.back() > (1 + 2 * scales.tie) * *best;
  // Steps that the penalty beats by far, and that gain ever less, will not catch up.
  const double before = scores[std::ranges::lower_bound(marks, marks.back() / 2) - marks.begin()];
  const bool is_hopeless =
      steps >= quick_steps / 2 && *best - 3 * (before - *best) > (1 + scales.tie) * rival;
  if (is_past_best || is_hopeless || marks.back() >= 2 * best_mark + 5) return Finding::converged;
  return steps >= most_trial_steps ? Finding::exhausted : Finding::goes_on;
}

// What is left to go is about what the last sixth of the steps has brought. That is set against the
// image's own error, which is a good part of the smaller of two sizes: its gradients, and the noise
// of a pixel whose neighbours are known. What drifts for long is hardly fixed by the data, and so
// is uncertain by more than its way.
double Descent::unrest(double movement, const Scales& scales) const {
  const double seen =
      std::max(3 * std::sqrt(std::max(quality.score, quality.misfit)), scales.rounding_error);
  const double noise = std::min(scales.noise, seen) / scales.column;
  const double error = std::max(std::clamp(steepness, 0.03 * noise, noise), 4 * drift);
  // A trial that may win must have gone most of its way, or stopping early would flatter it.
  const bool may_win = std::isfinite(rival) && quality.score + idle_gain(scales) < 1.01 * rival;
  const double allowed = !holds_out ? tolerance : may_win ? 0.06 : 0.2;
  return movement > 0 ? stretch() * movement / (allowed * error) : 0;
}

// A score need only be known well enough to place it among the others.
bool Descent::is_score_settled(const Scales& scales) const {
  const auto last = scores.rbegin();
  const double change = std::abs(last[0] - last[1]);
  const double idle = (scales.tie * quality.score + idle_gain(scales)) / 4 +
                      scales.rounding_error * scales.rounding_error;
  // One that still gathers speed may go much further.
  const bool slows = scores.size() > 2 && change < std::abs(last[1] - last[2]);
  const double gap = std::isinf(rival) ? 0.1 * quality.score : std::abs(quality.score - rival);
  return stretch() * change <= (slows ? idle + 0.1 * gap : idle / 2);
}

bool Descent::has_settled(double movement, const Scales& scales) const {
  if (marks.size() < 2) return false;
  // Where the choice is no close one, a trial that falls ever further behind has told enough.
  if (holds_out && marks.size() > 2 && idle_gain(scales) > 0.01 * rival &&
      quality.score > std::max(scores[scores.size() - 2], 1.015 * rival))
    return true;
  // After a restart, the slow parts of the image take a while to pick up speed.
  return marks.back() >= (holds_out ? 0.3 : 0.5) * static_cast<double>(first_steps) &&
         unrest(movement, scales) <= 1 && (!holds_out || is_score_settled(scales));
}

Descent::Finding Descent::review_penalised(const Evidence& evidence, const Scales& scales) {
  if (steps > quick_steps) drift += evidence.movement;
  const double before = std::exchange(objective, objective_of(evidence.report.last));
  // Under a small weight x creeps, long before it gathers the speed to go where the data leaves it
  // free. The objective shows that too, unless batches blur it.
  const double earlier_speed = std::exchange(speed, evidence.movement / last_leg());
  const bool speeds_up = speed > 1.05 * earlier_speed &&
                         evidence.movement * scales.column > scales.rounding_error / 100;
  const double least_gain = (holds_out ? 0.02 : tolerance / 10) * objective +
                            scales.values * std::pow(scales.rounding_error, 2);
  const bool creeps =
      most_batches == 1 && (speeds_up || stretch() * (before - objective) > least_gain);
  // The objective need not fall in every leg, but it swings by less than this.
  if (objective > 1.03 * before) {
    if (static_cast<double>(age) <= last_leg()) shorten_steps();  // momentum is not to blame
    age = 0;
  } else if (may_lengthen && objective < 0.99 * before) {
    damping /= 2;
  } else if (!creeps && has_settled(evidence.movement, scales)) {
    return Finding::converged;
  }
  // The batches differ by their noise, which reaches the dual ever more magnified as the momentum
  // ages. So near the end they are merged in pairs, which leaves a third of it.
  if (batches == most_batches && age >= (holds_out ? 200 : 64) &&
      unrest(evidence.movement, scales) < 4)
    batches = ceil_div(batches, 2);
  return steps >= (holds_out ? most_trial_steps : most_steps) ? Finding::exhausted
                                                              : Finding::goes_on;
}

Descent::Finding Descent::review(const Leg& leg, const Evidence& evidence, const Scales& scales) {
  const LegReport& report = evidence.report;
  if (leg.measures_start) {
    objective = objective_of(report.first);
    unevaluable = report.first.unevaluable;
  }
  const double value = objective_of(report.last);
  // Below the rounding of the data, the objective is noise.
  const double least = scales.values * scales.rounding_error * scales.rounding_error;
  objective = std::max(objective, least);
  if (!candidate.is_multiplicative() &&
      (!std::isfinite(value) || value > 1.5 * objective || report.last.unevaluable > unevaluable)) {
    shorten_steps();
    return damping > 1e30 ? Finding::exhausted : Finding::failed;
  }
  const bool is_at_mark = ends_at_mark(leg);
  steps += leg.epochs * leg.batches;
  age += leg.epochs * leg.batches;
  held_out += report.all.held_out;
  held_values += report.all.held_values;
  if (!is_at_mark) return Finding::goes_on;
  unevaluable = report.last.unevaluable;
  note_quality(evidence);
  return candidate.is_multiplicative() ? review_multiplicative(scales)
                                       : review_penalised(evidence, scales);
}

Trial Descent::trial(Finding finding, const Scales& scales) const {
  Trial found{candidate, quality, finding == Finding::converged};
  if (!candidate.is_multiplicative()) return found;
  // As among weights, a tie goes to the sharper image.
  const auto best = std::ranges::min_element(scores);
  const auto beyond = std::find_if(best + 1, scores.end(),
                                   [&](double score) { return score > (1 + scales.tie) * *best; });
  found.quality.score = *best;
  found.candidate.multiplicative_steps = marks[beyond - scores.begin() - 1];
  return found;
}

}  // namespace psgd
