#include "sinograms/drift.hpp"

#include "numerics/gaps.hpp"
#include "numerics/kernels.hpp"
#include "numerics/statistics.hpp"

namespace psgd {
namespace {

using Series = std::vector<double>;

Series difference(Series values, const Series& other) {
  subtract(view_of(values), view_of(other), view_of(values));
  return values;
}

Series centred(Series values) {
  const double mean = mean_of(values);
  for (double& value : values) value -= mean;
  return values;
}

/// Means over `reach` views to each side, as far as there are any.
Series smoothed(const Series& values, std::size_t reach) {
  Series sums(values.size() + 1);
  std::partial_sum(values.begin(), values.end(), sums.begin() + 1);
  Series means(values.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    const Range near{k - std::min(k, reach), std::min(values.size(), k + reach + 1)};
    means[k] = (sums[near.end] - sums[near.begin]) / static_cast<double>(near.size());
  }
  return means;
}

/// What changes from view to view and is not white noise of this `variance`: a trend, and Wiener's
/// share of each band of frequencies that stands out by four deviations.
Series without_noise(const Series& series, double variance) {
  const auto views = static_cast<double>(series.size());
  Series ramp(series.size());
  std::iota(ramp.begin(), ramp.end(), 0.0);
  ramp = centred(ramp);
  const double length = std::max(1.0, squared_norm(view_of(ramp)));
  const double slope = dot(view_of(ramp), view_of(series)) / length;
  Series kept(series.size());
  if (slope * slope * length > 16 * variance) add_scaled(slope, view_of(ramp), view_of(kept));
  Series rest = centred(difference(series, kept));
  Series finer = rest;
  for (std::size_t width = 1; width < series.size(); width *= 3) {
    Series coarser = smoothed(rest, 3 * width / 2);
    const Series band = difference(finer, coarser);
    const double freedom = views * 2 / 3 / static_cast<double>(width);
    const double ratio = squared_norm(view_of(band)) / (freedom * variance + 1e-300);
    if (ratio > std::pow(1 + 4 / std::sqrt(2 * freedom), 2))
      add_scaled(1 - 1 / ratio, view_of(band), view_of(kept));
    finer = std::move(coarser);
  }
  return kept;
}

/// The detectors at one end that the object never covers.
struct Margin {
  Series level;
  double place = 0;           ///< of its middle, from 0 to 1 across the detector
  double variance = 0;        ///< of the level's noise
  double fixed_variance = 0;  ///< of its error in all views alike
};

class MarginSearch {
 public:
  MarginSearch(const Sinogram& whole, bool is_last)
      : whole_(whole), is_last_(is_last), sums_(whole.views, whole.detectors / 2 + 1) {
    Sinogram profile(1, whole.detectors);
    profile.values = profile_of(whole);
    gains_ = usual_noise(profile);
    for (std::size_t view = 0; view < whole.views; ++view) {
      for (std::size_t k = 1; k < sums_.detectors; ++k)
        sums_(view, k) = sums_(view, k - 1) + whole(view, is_last ? whole.detectors - k : k - 1);
    }
  }

  /// The widest stretch that is even, unless that is part of the object.
  [[nodiscard]] std::optional<Margin> find(double contrast, bool has_flat) const {
    const auto width = static_cast<double>(whole_.detectors);
    for (std::size_t half = whole_.detectors / 8; half >= 1; half = half * 5 / 6) {
      const auto count = static_cast<double>(half);
      const auto [noise, gains] = scatter(2 * half);
      const Rise own = rise_to({half, 2 * half}, half);
      const Rise chance{std::sqrt(2 * gains / count),
                        std::sqrt(2 * noise / count / static_cast<double>(2 * reach() + 1))};
      const double harmless = 0.04 * contrast * count / width;
      if (own.swing > 2 * chance.swing + harmless ||
          std::abs(own.mean) > 3 * chance.mean + harmless)
        continue;
      const std::size_t used = ceil_div(3 * half, 2);
      const auto values = static_cast<double>(used);
      // The logarithm of few counts is biased, by a small part of their noise.
      const Margin found{level({0, used}), is_last_ ? 1 - values / 2 / width : values / 2 / width,
                         noise / values, gains / values + 1e-3 * noise};
      // Within an object that is wider than the detector, the level rises as fast from the start.
      const std::size_t end = std::max(4 * half, whole_.detectors / 16);
      const Rise onset = rise_to({2 * half, end}, half);
      const double needed = 5 * static_cast<double>(end) / (4 * count);
      const bool is_open =
          onset.mean > needed * (std::abs(own.mean) + chance.mean +
                                 std::max(0.0, own.swing - chance.swing)) ||
          (has_flat ? std::abs(mean_of(found.level)) < 0.2 * contrast
                    : onset.mean > 0 &&
                          onset.swing > needed * std::max({own.swing, own.mean, harmless}));
      return is_open ? std::optional(found) : std::nullopt;
    }
    return std::nullopt;
  }

 private:
  struct Rise {
    double mean;
    double swing;  ///< its deviation over the views
  };
  /// From the `outer` detectors at the end.
  [[nodiscard]] Rise rise_to(Range detectors, std::size_t outer) const {
    const Series rise = difference(level(detectors), level({0, outer}));
    return {mean_of(rise), root_mean_square(smoothed(centred(rise), reach()))};
  }
  /// Some views are averaged, so that a faint part of the object shows through the noise.
  [[nodiscard]] std::size_t reach() const { return whole_.views / 32; }

  /// `detectors` are counted from the end.
  [[nodiscard]] Series level(Range detectors) const {
    Series means = difference(sums_.column(detectors.end), sums_.column(detectors.begin));
    scale(view_of(means), 1 / static_cast<double>(detectors.size()));
    return means;
  }

  /// The variance of one value, and that of one detector's mean over the views.
  [[nodiscard]] std::pair<double, double> scatter(std::size_t width) const {
    Series swings;

    for (std::size_t k = 0; k + 3 <= std::max<std::size_t>(width, 4); k += 1 + width / 64) {
      const Series middle = level({k + 1, k + 2});
      const Series bend = difference(difference(level({k, k + 1}), middle),
                                     difference(middle, level({k + 2, k + 3})));
      swings.push_back(root_mean_square(centred(bend)));
    }
    const double noise = std::pow(quantile_of(swings, 0.49), 2) / 6;
    return {noise, std::max(gains_ * gains_, noise / static_cast<double>(whole_.views))};
  }

  const Sinogram& whole_;
  bool is_last_;
  double gains_ = 0;  ///< the deviation of the detectors' offsets
  Sinogram sums_;     ///< of the detectors from the end
};

/// `least` is the size below which it is not worth a correction.
Series significant(const Margin& margin, double least, bool may_be_zero) {
  Series kept = without_noise(margin.level, margin.variance);
  const bool changes = root_mean_square(kept) > least;
  if (!changes) kept.assign(kept.size(), 0);
  const double mean = mean_of(margin.level);
  // A beam that changes is unlikely to have the flats' mean.
  if (may_be_zero &&
      std::abs(mean) < std::max(least, (changes ? 1 : 4) * std::sqrt(margin.fixed_variance)))
    return kept;
  for (double& value : kept) value += mean;
  return kept;
}

}  // namespace

Drift Drift::among(const std::vector<std::size_t>& views, std::size_t all) const {
  Drift spread(all);
  for (const auto series : {&Drift::level, &Drift::rise}) {
    std::ranges::fill(spread.*series, NAN);
    for (std::size_t k = 0; k < views.size(); ++k) (spread.*series)[views[k]] = (this->*series)[k];
    fill_gaps(view_of(spread.*series), {all}, 0);
  }
  return spread;
}

void Drift::subtract_from(Sinogram& sinogram) const {
  const auto width = static_cast<double>(sinogram.detectors);
  for (std::size_t view = 0; view < sinogram.views; ++view) {
    for (std::size_t k = 0; k < sinogram.detectors; ++k)
      sinogram(view, k) -=
          level[view] + rise[view] * ((static_cast<double>(k) + 0.5) / width - 0.5);
  }
}

std::optional<Drift> measure_drift(const Sinogram& whole, bool has_flat) {
  if (whole.detectors < 16) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(profile_of(whole));
  const double contrast = most - least;
  const auto first = MarginSearch(whole, false).find(contrast, has_flat);
  const auto last = MarginSearch(whole, true).find(contrast, has_flat);
  if (!first && !last) return std::nullopt;
  const double harmless = 1e-3 * contrast;
  Drift drift(whole.views);
  if (!first || !last) {
    drift.level = significant(first ? *first : *last, harmless, has_flat);
    return drift;
  }
  const double share = last->variance / (first->variance + last->variance + 1e-300);
  Margin both{
      first->level, std::lerp(last->place, first->place, share), share * first->variance,
      share * share * first->fixed_variance + (1 - share) * (1 - share) * last->fixed_variance};
  for (std::size_t view = 0; view < whole.views; ++view)
    both.level[view] = std::lerp(last->level[view], first->level[view], share);
  drift.level = significant(both, harmless, has_flat);
  drift.rise =
      significant({difference(last->level, first->level), 0, first->variance + last->variance,
                   first->fixed_variance + last->fixed_variance},
                  2 * harmless, true);
  scale(view_of(drift.rise), 1 / (last->place - first->place));
  add_scaled(0.5 - both.place, view_of(drift.rise), view_of(drift.level));
  return drift;
}

}  // namespace psgd
