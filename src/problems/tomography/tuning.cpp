#include "tomography/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

// Frequencies are in cycles across the detector. At the frequency f, about views / (π f) views see
// the same part of the image's spectrum; above views / π each is alone.
namespace psgd {
namespace {

using std::numbers::pi;

/// What the steps are meant to fit should get a few turns, so that later views can mend earlier
/// ones.
constexpr double passes = 4;

/// Where the signal sinks into the misfit, which is given as a part of the data's norm. A disc that
/// fills the detector has 4 / (π⁴ f³) of its projection's power at f, and so, roughly, has any
/// object with edges. Noise is spread evenly, and views that overlap average it.
double last_useful_frequency(double views, double detectors, double misfit) {
  const double alone = std::cbrt(4 / std::pow(pi, 4) * detectors / (misfit * misfit));
  return std::max(alone, std::pow(std::pow(alone, 3) * views / pi, 0.25));
}

/// A full projection onto one view fits its noise at once, and no other view can take that out
/// again. With a part ω of one, an epoch fits the frequencies up to ω views / π. The stopping rule
/// looks once an epoch, so it should take a few to reach the last useful one.
double part_of_projection(double views, double frequency) {
  return pi * frequency / (passes * views);
}

}  // namespace

std::optional<double> tune_tomography(const TomographyShard& shard, double misfit,
                                      std::optional<PriorTraits> prior, Defaults& defaults) {
  const Geometry& scan = shard.geometry;
  const auto views = static_cast<double>(scan.angles.size());
  const auto detectors = static_cast<double>(scan.detectors);
  const auto writers = static_cast<double>(*defaults.writers);
  const double part =
      misfit > 0 ? part_of_projection(views, last_useful_frequency(views, detectors, misfit))
                 : HUGE_VAL;
  const bool is_clean = part >= 1;
  if (!is_clean) defaults.max_step = part / shard.view_norm_square();

  // The ramp keeps views from repeating each other's work below its frequency, but brings in the
  // noise sooner. So with noise it parts only the views that workers take at one time, and under a
  // prior all of them, or more for one that is slow in detail. Without noise it parts those of one
  // pass over the coarse shapes, of which an epoch should make a few.
  double ramp = (prior ? views : is_clean ? views / passes : writers) / pi;
  if (prior && prior->is_slow_in_detail) ramp = views;
  // The projector's interpolation passes less and less above half of the detector's band, so a
  // ramp beyond that would only slow the rest.
  ramp = std::min(ramp, detectors / 4);

  // The views that are under way at once do not know of each other. Together they may do one
  // turn's work at the ramp's frequency, and be no more than one turn's part of the views. With
  // noise, half of that costs few epochs, and shorter batches would spend their time on sending the
  // image.
  const double under_way = std::clamp(pi * ramp / (is_clean ? passes : part),
                                      is_clean ? 0 : views / passes / 2, views / passes);
  defaults.local_steps =
      static_cast<std::size_t>(shard.cone     ? std::ceil(views / passes)
                               : writers == 1 ? views
                                              : std::max(1.0, under_way / writers));
  return ramp > 1 ? std::optional(ramp) : std::nullopt;
}

}  // namespace psgd
