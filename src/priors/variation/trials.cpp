#include "variation/trials.hpp"

#include <algorithm>
#include <cmath>

namespace psgd {
namespace {

/// Between the rung `below` and the next, on logarithmic scales: the score by the parabola through
/// the three lowest of the rungs around, and the misfit by a line.
Ladder::Point between(const std::vector<Trial>& rungs, std::size_t below, double part) {
  const auto place = [&](std::size_t k) { return std::log(rungs[k].candidate.penalty.weight); };
  const auto height = [&](std::size_t k) { return std::log(rungs[k].quality.score + 1e-300); };
  const auto rise = [&](std::size_t k) {
    return (height(k + 1) - height(k)) / (place(k + 1) - place(k));
  };
  const double at = std::lerp(place(below), place(below + 1), part);
  double score = std::lerp(height(below), height(below + 1), part);
  if (rungs.size() > 2) {
    const std::size_t middle =
        std::clamp<std::size_t>(rise(below) > 0 ? below : below + 1, 1, rungs.size() - 2);
    const double bend = (rise(middle) - rise(middle - 1)) / (place(middle + 1) - place(middle - 1));
    // The score climbs faster than a parabola towards large weights, which makes that dip too deep.
    const double dip = std::max(0.0, bend) * (at - place(below)) * (place(below + 1) - at);
    const double lower = std::min(height(below), height(below + 1));
    score -= dip;
    if (score < lower) score = (score + lower) / 2;
  }
  Quality quality = rungs[part < 0.5 ? below : below + 1].quality;
  quality.score = std::exp(score);
  quality.misfit = std::pow(rungs[below].quality.misfit, 1 - part) *
                   std::pow(rungs[below + 1].quality.misfit, part);
  return {std::exp(at), quality};
}

}  // namespace

bool Quality::fits_noise(const Scales& scales) const {
  // The ratio of the two errors is the share of the values that the fit leaves free (Golub, Heath
  // and Wahba, 1979). On the gallery, good fits leave about half or more.
  return std::sqrt(misfit) < std::min(0.55 * std::sqrt(score), 0.9 * scales.known_noise);
}

Ladder::Ladder(const std::vector<Trial>& all, double rounding, const Scales& scales) {
  std::ranges::copy_if(all, std::back_inserter(rungs), [&](const Trial& trial) {
    return !trial.candidate.is_multiplicative() && trial.candidate.penalty.rounding == rounding;
  });
  std::ranges::sort(rungs, {}, [](const Trial& trial) { return trial.candidate.penalty.weight; });
  constexpr int parts = 16;
  for (std::size_t k = 0; k < rungs.size(); ++k) {
    points_.push_back({rungs[k].candidate.penalty.weight, rungs[k].quality});
    for (int part = 1; part < parts && k + 1 < rungs.size(); ++part)
      points_.push_back(between(rungs, k, static_cast<double>(part) / parts));
  }
  while (first_sound_ + 1 < points_.size() && points_[first_sound_].quality.fits_noise(scales))
    ++first_sound_;
  for (std::size_t k = best_ = first_sound_; k < points_.size(); ++k) {
    if (points_[k].quality.score < best().quality.score) best_ = k;
  }
}

// On the gallery, the variation grows by 1.1 to 1.4 in the rung before the best image.
std::optional<std::size_t> Ladder::speckled() const {
  double least = HUGE_VAL;
  std::size_t fast = 0;
  bool is_second = false;
  for (std::size_t rung = rungs.size() - 1; rung-- > 0;) {
    least = std::min(least, growth(rung));
    fast = growth(rung) > 1.45 ? fast + 1 : 0;
    const bool explodes = fast >= 3 || growth(rung) > std::max(1.35, 1.2 * least);
    const double gain =
        explodes ? 1 - rungs[rung].quality.score / rungs[rung + 1].quality.score : 0;
    // A fine texture may come in as suddenly, but then the score gains little, and only once.
    if (gain > 0.05 || (gain > 0.01 && is_second))
      return rung + (fast >= 3 ? fast - 1 : is_second ? 1 : 0);
    is_second = gain > 0.01;
  }
  return std::nullopt;
}

std::size_t Ladder::calmest() const {
  std::size_t lowest = speckled().value_or(0);
  std::size_t least = lowest;
  for (std::size_t rung = lowest; rung + 1 < rungs.size(); ++rung) {
    if (growth(rung) < growth(least)) least = rung;
  }
  while (growth(lowest) > 1.06 * growth(least)) ++lowest;
  return lowest + 2 == rungs.size() ? lowest + 1 : lowest;
}

double Ladder::weight_within(double allowance) const {
  const double most = best().quality.score + std::abs(allowance);
  std::size_t at = best_;
  while (allowance > 0 && at + 1 < points_.size() && points_[at + 1].quality.score <= most) ++at;
  while (allowance < 0 && at > first_sound_ && points_[at - 1].quality.score <= most) --at;
  return points_[at].weight;
}

}  // namespace psgd
