#include "variation/search.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace psgd {
namespace {

// Weights are in units of the noise in a pixel's gradient.

/// Larger weights converge sooner, so the search begins near the upper end of the usual range.
constexpr double first_weight = 2;
/// Beyond these the penalty does nothing, or leaves nothing.
constexpr double least_weight = 0.003;
constexpr double most_weight = 100;
/// A parabola through trials this far apart still finds the least score.
constexpr double stride = 3;
constexpr std::size_t most_trials = 24;

double weight_of(const Trial& trial) { return trial.candidate.penalty.weight; }
double score_of(const Trial& trial) { return trial.quality.score; }

}  // namespace

std::vector<double> Search::roundings() const {
  std::set<double> found;
  for (const Trial& trial : trials) {
    if (!trial.candidate.is_multiplicative()) found.insert(trial.candidate.penalty.rounding);
  }
  return {found.begin(), found.end()};
}

double Search::best_score() const {
  double least = HUGE_VAL;
  for (const double rounding : roundings())
    least = std::min(least, ladder(rounding).best().quality.score);
  return least;
}

// Just above the best weight no noise is left. An object of even regions then has slopes in a few
// percent of its pixels, a photograph in a tenth or two, and a smooth one in a third or more.
double Search::density() const {
  const Ladder plain = plainest();
  const auto above =
      std::ranges::upper_bound(plain.rungs, 1.5 * plain.best().weight, {}, weight_of);
  return (above == plain.rungs.end() ? plain.rungs.back() : *above).quality.density;
}

bool Search::is_smooth() const { return density() > 0.2; }

bool Search::has_even_regions() const { return plainest().best().quality.density < 0.12; }

// The part by which a rounded penalty may predict worse and still win. The score hardly sees steps
// in a smooth image, nor grain in even regions.
double Search::favour_of_rounding() const {
  return is_smooth() ? 0.06 * (density() - 0.2) : -scales_.tie;
}

// The model's error is alike in all views, so in a pixel's gradient it adds up faster than noise,
// and a fit to it predicts well. In a volume there are also level surfaces, which every view sees
// edge-on and gets wrong in the same way. But under 40 voxels across, so large a weight would take
// away the object itself.
double Search::least_against_model() const {
  const double error = scales_.model_error_in(score_of(std::ranges::min(trials, {}, score_of)));
  const double across = fit_.grid.planes > 1 ? static_cast<double>(fit_.grid.columns) : 0;
  return std::clamp(6 * across / 40, 2.4, 6.0) * error * scales_.column *
         std::sqrt(scales_.values / static_cast<double>(fit_.grid.size()));
}

// A tie goes to the larger weight, which lets less noise through. But where a blur hides how sharp
// the edges between even regions are, the smaller keeps them sharper.
double Search::weight_for(double rounding) const {
  const Ladder own = ladder(rounding);
  const bool is_soft = rounding > 0 && is_smooth();
  const double side = !fit_.is_blur || is_soft ? 1 : has_even_regions() ? -1 : 0;
  const double sure = own.weight_within(scales_.idle_gain(best_score()));
  const double reach = is_soft ? stride : std::sqrt(stride);
  const double tied = own.weight_within(side * scales_.tie * own.best().quality.score +
                                        scales_.idle_gain(best_score()));
  return std::max(std::clamp(tied, sure / reach, sure * reach), least_against_model());
}

Penalty Search::best_penalty() const {
  if (is_misled()) {
    const Ladder plain = plainest();
    return plain.rungs[plain.calmest()].candidate.penalty;
  }
  const std::vector<double> all = roundings();
  const auto score = [&](double rounding) { return ladder(rounding).best().quality.score; };
  const double favour = favour_of_rounding();
  const double most =
      std::min((1 + favour) * score(all.front()), (1 + std::max(favour, 0.0)) * best_score());
  double chosen = all.front();
  for (const double rounding : all) {
    if (score(rounding) <= most) chosen = rounding;
  }
  return {weight_for(chosen), chosen};
}

bool Search::is_last_nearest() const {
  const Penalty chosen = best_penalty();
  const Candidate& last = trials.back().candidate;
  const auto distance = [&](const Trial& trial) {
    return std::abs(std::log(weight_of(trial) / chosen.weight));
  };
  return !last.is_multiplicative() && last.penalty.rounding == chosen.rounding &&
         weight_of(std::ranges::min(ladder(chosen.rounding).rungs, {}, distance)) ==
             last.penalty.weight;
}

std::optional<Candidate> Search::walk(double rounding) const {
  const Ladder own = ladder(rounding);
  const Trial& lowest = own.rungs.front();
  const double lower = weight_of(lowest) / stride;
  const double highest = weight_of(own.rungs.back());
  const double error = std::sqrt(score_of(lowest));
  const bool gains = own.rungs.size() == 1 || score_of(lowest) + scales_.idle_gain(best_score()) <
                                                  (1 - scales_.tie / 4) * score_of(own.rungs[1]);
  const bool goes_down =
      gains && score_of(lowest) == score_of(std::ranges::min(own.rungs, {}, score_of)) &&
      std::ranges::count(own.rungs, false, &Trial::has_converged) < 2 &&
      !lowest.quality.fits_noise(scales_) && lower > least_weight * error * scales_.column &&
      error > scales_.rounding_error;
  const bool goes_up =
      std::max(own.best().weight, weight_for(rounding)) >= highest &&
      least_against_model() < highest &&
      stride * highest <= most_weight * std::max(scales_.noise, error) * scales_.column;
  if (goes_down && (rounding == 0 || !goes_up)) return Candidate{{lower, rounding}};
  return goes_up ? std::optional(Candidate{{stride * highest, rounding}}) : std::nullopt;
}

std::optional<Candidate> Search::next_penalty() const {
  const std::vector<double> all = roundings();
  const double widest = all.back();
  const Ladder last = ladder(widest);
  const auto [weight, quality] = last.best();
  // The first weights of a rounding are guesses, which may cost it a few percent. Even regions give
  // it no such credit.
  const double patience = last.rungs.size() > 2 || has_even_regions() ? scales_.tie : 0.03;
  if (all.size() > 1 && quality.score > (1 + patience + favour_of_rounding()) * best_score())
    return std::nullopt;
  if (const auto more = walk(widest)) return more;
  // A score that had to be overruled is no judge of roundings either.
  if (widest == 0 && last.is_held_back()) return std::nullopt;
  if (fit_.rounding || all.size() > 2 || !(quality.slope > 0)) return std::nullopt;
  // The first rounding takes in the usual slopes but no edges; the second is nearly quadratic.
  return widest == 0 ? Candidate{{1.5 * weight, 2 * quality.slope}}
                     : Candidate{{stride * weight, 4 * widest}};
}

std::optional<Candidate> Search::next() const {
  if (trials.empty())
    return Candidate{{first_weight * scales_.cautious_weight, fit_.rounding.value_or(0)}};
  if (trials.back().candidate.is_multiplicative()) return std::nullopt;
  if (is_misled()) {
    const Penalty calmest = best_penalty();
    const bool goes_up = calmest.weight == weight_of(ladder(calmest.rounding).rungs.back()) &&
                         calmest.weight < most_weight * scales_.unit_weight();
    return goes_up ? std::optional(Candidate{{stride * calmest.weight, calmest.rounding}})
                   : std::nullopt;
  }
  if (const auto more = trials.size() < most_trials ? next_penalty() : std::nullopt) return more;
  if (fit_.tries_multiplicative && scales_.mean > 0)
    return Candidate{.multiplicative_steps = HUGE_VAL};
  return std::nullopt;
}

Candidate Search::choice() const {
  if (trials.empty()) return *next();
  const Trial& last = trials.back();
  // Sparse spots hold few of the values and most of the image, so among them a tie is a win. The
  // steps are made for counts; on other data they must win by far.
  const double margin = !fit_.counts_photons ? 0.1 : is_smooth() ? scales_.tie : -2 * scales_.tie;
  const double most = (1 - margin) * best_score();
  if (last.candidate.is_multiplicative() && score_of(last) < most) return last.candidate;
  return {best_penalty()};
}

}  // namespace psgd
