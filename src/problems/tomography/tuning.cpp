#include "tomography/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace psgd {
namespace {

/// A full projection onto one view fits its noise at once, and no other view can take that out
/// again. So a step is a part of one: less with many views, more where fine detail stands above the
/// noise, and all of it for nearly exact data.
double part_of_projection(double views, double detectors, double misfit, double misfit_over_noise) {
  const double detail =
      std::min(4.0, std::sqrt(misfit_over_noise * std::clamp(detectors / 160, 1.0, 4.0)));
  return std::min(0.45, 22 / views * detail) * std::max(1.0, 0.004 / misfit);
}

}  // namespace

std::optional<double> tune_tomography(const Geometry& scan, std::optional<PriorTraits> prior,
                                      Problem& problem) {
  Defaults& defaults = problem.defaults;
  const Noise noise = problem.noise.value_or(Noise{});
  // The norm of noise and model error over that of the data.
  const double misfit =
      problem.data_norm > 0 ? noise.misfit_ratio * noise.delta / problem.data_norm : 0;
  const auto views = static_cast<double>(scan.angles.size());
  const auto detectors = static_cast<double>(scan.detectors);
  const auto writers = static_cast<double>(*defaults.writers);
  const double part = part_of_projection(views, detectors, misfit, noise.misfit_ratio);
  const bool is_clean = part >= 1;
  if (!is_clean) defaults.max_step = part / scan.view_norm_square();

  // Workers that take long steps repeat each other's work unless they meet often.
  defaults.local_steps = static_cast<std::size_t>(
      writers == 1 ? std::min(views, 128.0) : views / writers / (is_clean ? 12 : 4));

  // The ramp brings in fine detail sooner, and with it the noise. Views overlap below views / π
  // cycles; a prior that is slow in fine detail gains from more.
  double ramp = is_clean ? detectors / 16 : (writers > 1 ? std::min(2.5 * part, 0.7) * writers : 0);
  if (prior) ramp = prior->is_slow_in_detail ? views : views / std::numbers::pi;
  ramp = std::min(ramp, detectors / 5);
  return ramp > 1 ? std::optional(ramp) : std::nullopt;
}

}  // namespace psgd
